//! Loads, stores and atomics on arguments' buffers, on the stack and on globals.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Any, Float, Int, Register, ScalarFloat};

#[rustfmt::skip]
pub(super) const ACCESSES: &[Idiom] = &[
    idiom(Any, "%r = load ?(|||volatile) $T, ptr addrspace(1) %p, align $align"),
    idiom(Any, "%at = getelementptr i8, ptr addrspace(1) %p, i32 $offset
                %r = load $T, ptr addrspace(1) %at, align 1"),
    idiom(Any, "%index = and ?1(i32|i64|i8) %x, 1
                %at = getelementptr ?(|inbounds) $T, ptr addrspace(1) %p, ?1(i32|i64|i8) %index
                %r = load $T, ptr addrspace(1) %at"),
    // A negative index in a narrow type.
    idiom(Any, "%middle = getelementptr $T, ptr addrspace(1) %p, i32 2
                %index = ashr ?1(i32|i16|i8) %x, ?1(30|14|6)
                %at = getelementptr $T, ptr addrspace(1) %middle, ?1(i32|i16|i8) %index
                %r = load $T, ptr addrspace(1) %at"),
    idiom(Int, "%narrow = load $N, ptr addrspace(1) %p
                %r = ?(sext|zext) $N %narrow to $T"),
    // An array that is too long for registers, with a store that may overwrite the first.
    idiom(Int, "%array = alloca [256 x $N]
                %index = zext i8 %y to i32
                %at = getelementptr [256 x $N], ptr %array, i32 0, i32 %index
                store $N %x, ptr %at
                store $N %v, ptr %array
                %narrow = load $N, ptr %at
                %r = ?(sext|zext) $N %narrow to $T"),
    idiom(Int, "%wide = load $W, ptr addrspace(1) %p
                %high = lshr $W %wide, ?($k|$bits)
                %r = trunc $W %high to $T"),
    idiom(Float, "%narrow = load $N, ptr addrspace(1) %p, align $align
                  %r = fpext $N %narrow to $T"),
    idiom(Any, "%at = getelementptr $T, ptr addrspace(1) ?(%p|%q), i32 1
                %chosen = select i1 %x, ptr addrspace(1) %p, ptr addrspace(1) %at
                %r = load $T, ptr addrspace(1) %chosen"),
    idiom(Any, "%index = and i32 %x, 7
                %at = getelementptr i8, ptr addrspace(1) %p, i32 %index
                %bound = getelementptr i8, ptr addrspace(1) %p, i32 $offset
                %is = icmp ?(eq|ne|ult|ule|ugt|uge) ptr addrspace(1) %at, %bound
                %r = select i1 %is, $T %v1, $T %v2"),
    // Stores, alone and partly over one another.
    idiom(Any, "%r = load $T, ptr addrspace(1) %p
                store $T %v, ptr addrspace(1) %p"),
    idiom(Any, "%next = getelementptr $T, ptr addrspace(1) %p, i32 1
                %r = load $T, ptr addrspace(1) ?(%next|%q)
                store $T %v, ptr addrspace(1) ?1(%p|%next)
                store $T ?(%r|%v1), ptr addrspace(1) ?1(%next|%p)"),
    idiom(Any, "store ?1({ $T, $U }|[2 x $T]|<{ $T, i8, $U }>) ?(%c|%c|zeroinitializer), ptr addrspace(1) %p
                %r = load $T, ptr addrspace(1) %p"),
    idiom(Float, "%r = fptrunc $W %x to $T
                  store $T %r, ptr addrspace(1) %p, align $align"),
    idiom(Any, "store $T %v, ptr addrspace(1) %p, align $align
                %r = freeze $T %x"),
    idiom(Int, "%r = trunc $W %x to $T
                store $T %r, ptr addrspace(1) %p"),
    idiom(Any, "store $T %x, ptr addrspace(1) %p
                %at = getelementptr i8, ptr addrspace(1) %p, i32 $offset
                store $U %v, ptr addrspace(1) %at, align 1
                %r = load $T, ptr addrspace(1) %p"),
    idiom(Any, "%r = freeze $T %x
                %first = insertvalue { $U, $T } poison, $U %v, 0
                %both = insertvalue { $U, $T } %first, $T %r, 1
                store { $U, $T } %both, ptr addrspace(1) %p"),
];

#[rustfmt::skip]
pub(super) const COPIES: &[Idiom] = &[
    // From 128 bytes on, a load and a store of an aggregate become a loop. These may overlap in either direction.
    idiom(Any, "%at = getelementptr i32, ptr addrspace(1) ?(%p|%p|%q), i32 $offset
                %all = load ?2([5 x i32]|[33 x i32]), ptr addrspace(1) ?1(%p|%at)
                store ?2([5 x i32]|[33 x i32]) %all, ptr addrspace(1) ?1(%at|%p)
                %r = load $T, ptr addrspace(1) %p"),
    idiom(Any, "%at = getelementptr i32, ptr addrspace(1) %p, i32 $offset
                %length = and ?2(i32|i64) %y, ?(7|31|60)
                call void @llvm.memmove.p1.p1.?2(i32|i64)(ptr addrspace(1) align 4 ?1(%at|%p), ptr addrspace(1) align 4 ?1(%p|%at), ?2(i32|i64) %length, i1 false)
                %r = load $T, ptr addrspace(1) %p"),
    idiom(Any, "%length = and i64 %y, 63
                call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) align ?(1|4|16) %p, ptr addrspace(1) align ?(1|4|16) %q, i64 ?(%length|12|35|133), i1 ?(false|true))
                %r = load $T, ptr addrspace(1) %p"),
    idiom(Any, "%slot = alloca $T, align 64
                call void @llvm.memset.p0.i64(ptr align $align %slot, i8 %v, i64 $size, i1 false)
                %r = load $T, ptr %slot"),
    idiom(Any, "%at = getelementptr i8, ptr addrspace(1) %p, i32 $offset
                call void @llvm.?1(memcpy|memmove).p1.p1.i32(ptr addrspace(1) %at, ptr addrspace(1) ?1(%q|%p), i32 ?(3|7|16|21|150), i1 false)
                %r = load $T, ptr addrspace(1) %p"),
    idiom(Any, "%length = and i32 %y, 15
                call void @llvm.memset.p1.i32(ptr addrspace(1) %p, i8 %v, i32 ?(%length|5|16|131), i1 false)
                %r = load $T, ptr addrspace(1) %p"),
];

#[rustfmt::skip]
pub(super) const ATOMICS: &[Idiom] = &[
    idiom(Register, "%r = load atomic $T, ptr addrspace(1) %p monotonic, align $size
                     store atomic $T %v, ptr addrspace(1) ?(%p|%q) monotonic, align $size"),
    idiom(Register, "%r = atomicrmw ?(usub_cond|usub_sat) ptr addrspace(1) %p, $T %v monotonic").since(20),
    idiom(ScalarFloat, "%r = atomicrmw ?(fmin|fmax|xchg) ptr addrspace(1) %p, $T %v monotonic").since(15),
    idiom(Register, "%at = getelementptr $T, ptr addrspace(1) %p, i32 $offset
                   %r = atomicrmw ?(xchg|add|sub|and|nand|or|xor|min|max|umin|umax) ptr addrspace(1) %at, $T %v monotonic"),
    idiom(Register, "%r = atomicrmw ?(uinc_wrap|udec_wrap) ptr addrspace(1) %p, $T %v monotonic").since(16),
    idiom(Register, "%at = getelementptr $T, ptr addrspace(1) %p, i32 $offset
                   %old = load $T, ptr addrspace(1) %at
                   %both = cmpxchg ptr addrspace(1) %at, $T ?(%old|%v1), $T %v2 monotonic monotonic
                   %found = extractvalue { $T, i1 } %both, 0
                   %done = extractvalue { $T, i1 } %both, 1
                   %r = select i1 %done, $T %c, $T %found"),
    idiom(ScalarFloat, "%r = atomicrmw ?(fadd|fsub) ptr addrspace(1) %p, $T %v monotonic"),
];

#[rustfmt::skip]
pub(super) const VARIABLES: &[Idiom] = &[
    idiom(Any, "%slot = alloca $T, align 64
                store ?1(|volatile) ?($T|$C) %x, ptr %slot, align $align
                %r = load ?1(|volatile) $T, ptr %slot, align $align"),
    idiom(Any, "%array = alloca [2 x $T]
                %second = getelementptr [2 x $T], ptr %array, i32 0, i32 1
                store $T %x, ptr %array
                store $T %v, ptr %second
                %index = and i32 %y, 1
                %at = getelementptr [2 x $T], ptr %array, i32 0, i32 %index
                %r = load $T, ptr %at"),
    // The builder gives each global its value. A volatile load or a computed index keeps it from being folded.
    idiom(Any, "@own = ?(|internal) addrspace(1) ?(global|constant) $T poison
                ---
                %r = load volatile $T, ptr addrspace(1) @own"),
    idiom(Any, "@own = addrspace(1) ?(global|constant) [4 x $T] poison
                ---
                %index = and i32 %x, 3
                %at = getelementptr [4 x $T], ptr addrspace(1) @own, i32 0, i32 %index
                %r = load $T, ptr addrspace(1) %at"),
    idiom(Any, "@own = addrspace(1) global ?1(|<){ $U, $T, $U }?1(|>) poison
                ---
                %at = getelementptr ?1(|<){ $U, $T, $U }?1(|>), ptr addrspace(1) @own, i32 0, i32 1
                %r = load $T, ptr addrspace(1) %at, align 1"),
    idiom(Any, "@own = ?1(|internal|) addrspace(?1(1|1|3)) global [2 x $T] ?1(zeroinitializer|zeroinitializer|undef)
                ---
                %index = and i32 %y, 1
                %at = getelementptr [2 x $T], ptr addrspace(?1(1|1|3)) @own, i32 0, i32 %index
                store $T %v, ptr addrspace(?1(1|1|3)) %at
                %r = load $T, ptr addrspace(?1(1|1|3)) @own"),
    // An address in an initialiser, aligned or not.
    idiom(Any, "@own = addrspace(1) global [4 x $T] poison
                @own_at = addrspace(1) global ?1(|<){ i8, ptr addrspace(1) }?1(|>) ?1(|<){ i8 1, ptr addrspace(1) getelementptr ([4 x $T], ptr addrspace(1) @own, i32 0, i32 ?(1|3)) }?1(|>)
                ---
                %member = getelementptr ?1(|<){ i8, ptr addrspace(1) }?1(|>), ptr addrspace(1) @own_at, i32 0, i32 1
                %at = load ptr addrspace(1), ptr addrspace(1) %member, align 1
                %r = load $T, ptr addrspace(1) %at").since(15),
];
