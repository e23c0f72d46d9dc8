//! Branches, loops and calls. An idiom's first block is `%start`.

use crate::defined::template::{Idiom, idiom};
use crate::defined::types::Domain::{Any, Passable, ScalarInt, Word};

#[rustfmt::skip]
pub(super) const CONTROL: &[Idiom] = &[
    idiom(Any, "%is = icmp ?(slt|eq|ugt) ?(i32|i8|i64|i1) %x, %v
                br i1 %is, label %then, label %join
              then:
                br label %join
              join:
                %r = phi $T [ %v1, %start ], [ %v2, %then ]"),
    idiom(Any, "switch ?1(i32|i8|i64|i16) %x, label %join [
                  ?1(i32|i8|i64|i16) ?(0|-1|-128), label %one
                  ?1(i32|i8|i64|i16) 1, label %two
                  ?1(i32|i8|i64|i16) 2, label %one
                  ?1(i32|i8|i64|i16) ?(3|4|127), label %three
                  ?1(i32|i8|i64|i16) ?(5|-2), label %two
                ]
              one:
                br label %join
              two:
                br label %join
              three:
                br label %join
              join:
                %r = phi $T [ %v1, %start ], [ %v2, %one ], [ %c1, %two ], [ %c2, %three ]"),
    // Loops of up to eight rounds: one that accumulates, and one whose phis swap.
    idiom(Word, "%rounds = and i32 %y, 7
                 br label %loop
               loop:
                 %count = phi i32 [ 0, %start ], [ %next, %loop ]
                 %sum = phi $T [ %v1, %start ], [ %r, %loop ]
                 %step = ?(mul $T %sum, %c|lshr $T %sum, 1|ashr $T %sum, 1|shl $T %sum, 1)
                 %r = ?(add|xor|sub) $T %step, %v2
                 %next = add i32 %count, 1
                 %more = icmp ?(ult|slt|ne) i32 %count, %rounds
                 br i1 %more, label %loop, label %done
               done:"),
    idiom(Any, "%rounds = and i32 %y, 7
                br label %loop
              loop:
                %count = phi i32 [ %rounds, %start ], [ %next, %loop ]
                %r = phi $T [ %x, %start ], [ %other, %loop ]
                %other = phi $T [ %v, %start ], [ %r, %loop ]
                %next = add i32 %count, -1
                %more = icmp sgt i32 %count, 0
                br i1 %more, label %loop, label %done
              done:"),
    idiom(Any, "%first = insertvalue { $U, $T } zeroinitializer, $T %x, 1
                %second = insertvalue { $U, $T } ?(poison|%first), $T %v, 1
                %chosen = select i1 %y, { $U, $T } %first, { $U, $T } %second
                %r = extractvalue { $U, $T } %chosen, 1"),
];

/// Values on their way through the calling convention.
#[rustfmt::skip]
pub(super) const CALLS: &[Idiom] = &[
    // LLVM 14 reads the type of a `byval` parameter from its pointer, and an opaque one has none.
    idiom(Passable, "%r = load $T, ptr %b").since(15),
    idiom(Passable, "%chosen = select i1 %x, ptr %b1, ptr %b2
                     store $T %v, ptr ?(%b1|%chosen)
                     %r = load $T, ptr ?(%b2|%chosen)").since(15),
    idiom(Passable, "call void @llvm.?(memcpy|memmove).p1.p0.i64(ptr addrspace(1) %p, ptr %b, i64 $size, i1 false)
                     %r = load $T, ptr addrspace(1) %p").since(15),
    idiom(Passable, "call void @llvm.?(memcpy|memmove).p0.p1.i64(ptr %b, ptr addrspace(1) %p, i64 ?(1|$size), i1 false)
                     %r = load $T, ptr %b").since(15),
    idiom(Passable, "define internal void @own(ptr %to, $T %value) noinline {
                       store $T %value, ptr %to
                       ret void
                     }
                     ---
                     %old = load $T, ptr %b
                     call void @own(ptr %b, $T %v)
                     %new = load $T, ptr %b
                     %r = select i1 %y, $T %old, $T %new").since(15),
    idiom(Any, "define internal ?1({ $U, $T }|[3 x $T]|<{ i8, $T }>) @own($T %value) noinline {
                  %all = insertvalue ?1({ $U, $T }|[3 x $T]|<{ i8, $T }>) zeroinitializer, $T %value, 1
                  ret ?1({ $U, $T }|[3 x $T]|<{ i8, $T }>) %all
                }
                ---
                %all = call ?1({ $U, $T }|[3 x $T]|<{ i8, $T }>) @own($T %x)
                %r = extractvalue ?1({ $U, $T }|[3 x $T]|<{ i8, $T }>) %all, 1"),
    idiom(Any, "define internal $T @own($U %unused, $T %value) noinline {
                  ret $T %value
                }
                ---
                %r = call $T @own($U %v, $T %x)"),
    idiom(ScalarInt, "define internal ?1(signext|zeroext) $T @own($T ?1(signext|zeroext) %value) noinline {
                        %sum = add $T %value, %value
                        ret $T %sum
                      }
                      ---
                      %r = call ?1(signext|zeroext) $T @own($T ?1(signext|zeroext) %x)"),
    idiom(Any, "define internal $T @own({ $U, $T } %both) noinline {
                  %value = extractvalue { $U, $T } %both, 1
                  ret $T %value
                }
                ---
                %first = insertvalue { $U, $T } poison, $U %v, 0
                %both = insertvalue { $U, $T } %first, $T %x, 1
                %r = call $T @own({ $U, $T } %both)"),
    idiom(Any, "define internal $T @own(ptr byval($T) align $natural %copy) noinline {
                  %value = load $T, ptr %copy
                  store $T zeroinitializer, ptr %copy
                  ret $T %value
                }
                ---
                %slot = alloca $T, align $natural
                store $T %x, ptr %slot
                %passed = call $T @own(ptr byval($T) align $natural %slot)
                %kept = load $T, ptr %slot
                %r = select i1 %y, $T %passed, $T %kept"),
];
