//! Loads, stores and atomics on arguments' buffers, on the stack and on globals.

use super::{Idiom, idiom};
use crate::defined::types::Domain::{Any, Int, Register, ScalarFloat};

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
    idiom(Int, "%wide = load $W, ptr addrspace(1) %p
                %high = lshr $W %wide, ?($k|$bits)
                %r = trunc $W %high to $T"),
    // Stores, alone and partly over one another.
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
    idiom(Any, "%at = getelementptr i8, ptr addrspace(1) %p, i32 $offset
                call void @llvm.?1(memcpy|memmove).p1.p1.i32(ptr addrspace(1) %at, ptr addrspace(1) ?1(%q|%p), i32 ?(3|7|16|21|150), i1 false)
                %r = load $T, ptr addrspace(1) %p"),
    idiom(Any, "%length = and i32 %y, 15
                call void @llvm.memset.p1.i32(ptr addrspace(1) %p, i8 %v, i32 ?(%length|5|16), i1 false)
                %r = load $T, ptr addrspace(1) %p"),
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
];
