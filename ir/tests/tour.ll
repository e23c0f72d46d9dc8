; A tour of the syntax that front ends write and the generator does not.
source_filename = "tour.cpp"

%struct.Pair = type { i32, %"class.std::box" }
%"class.std::box" = type <{ half, [2 x ptr] }>

$shared = comdat any

@table = internal constant [2 x ptr] [ptr @shared, ptr getelementptr inbounds (i8, ptr @text, i64 1)], align 8
@text = private unnamed_addr constant [4 x i8] c"a;\22\00"
@"odd name" = external global %struct.Pair
@other = alias i32 (i32), ptr @shared

define linkonce_odr noundef i32 @shared(i32 noundef %0) #0 comdat !dbg !4 {
  %2 = alloca i32, align 4
  call void @llvm.lifetime.start.p0(ptr %2)
    #dbg_value(i32 %0, !7, !DIExpression(), !8)
  %3 = tail call i32 asm sideeffect "mov.b32 $0, $1;", "=r,r"(i32 %0) #1, !dbg !8
  store i32 %3, ptr %2, align 4, !dbg !8
  switch i32 %3, label %5 [
    i32 1, label %4
    i32 2, label %5
  ]

4:
  br label %5

5:
  %6 = phi i32 [ %0, %1 ], [ %0, %1 ], [ 7, %4 ]
  ret i32 %6
}

define void @throws(ptr %p, target("spirv.Event") %event) personality ptr @personality {
entry:
  %field = getelementptr inbounds %struct.Pair, ptr @"odd name", i64 0, i32 1
  %box = load %"class.std::box", ptr %field, align 1, !invariant.load !9
  %h = extractvalue %"class.std::box" %box, 0
  %n = invoke i32 @shared(i32 3) [ "deopt"(half %h) ]
          to label %done unwind label %pad

done:
  store i32 %n, ptr %p
  ret void

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  resume { ptr, i32 } %caught
}

declare i32 @personality(...)
declare void @llvm.lifetime.start.p0(ptr captures(none))

attributes #0 = { noinline optnone "target-cpu"="sm_80" }
attributes #1 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "tour.cpp", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "shared", file: !1, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !9)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "x", arg: 1, scope: !4, file: !1, line: 1, type: !6)
!8 = !DILocation(line: 1, scope: !4)
!9 = !{}
