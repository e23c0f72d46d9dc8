use super::*;

/// A function `head` with these instructions.
fn function(head: &str, body: &str) -> String {
    format!("define {head} {{\n{body}\nret void\n}}\n")
}

fn cast(triple: &str) -> String {
    let cast = "%g = addrspacecast ptr addrspace(1) %p to ptr addrspace(4)";
    format!(
        "{triple}\n{}",
        function("void @f(ptr addrspace(1) %p)", cast)
    )
}

#[test]
fn an_edit_that_turns_legal_ir_into_misuse_is_not_admitted() {
    let call = |declaration: &str, call: &str| {
        format!("declare {declaration}\n{}", function("void @f()", call))
    };
    let unit = "!llvm.dbg.cu = !{!0}\n!0 = distinct !DICompileUnit()\n!1 = !{i32 2, !\"Debug Info Version\", i32 3}\n";
    let wmma = "%r = call <8 x float> @llvm.amdgcn.wmma.x.v8f32(<8 x float> poison)";
    let shader = "void @f() \"hlsl.shader\"=\"compute\" \"hlsl.numthreads\"=\"1,1,1\"";
    // The legal module, a part of it, and what the edit puts in that part's place.
    #[rustfmt::skip]
    let edits = [
        (function("void @f()", "") + "!0 = !{ptr @f, !\"kernel\", i32 1}", "define void", "define i32"),
        ("@a.b = private global i32 0".to_owned(), "private ", ""),
        (call("fastcc void @g()", "call fastcc void @g()"), "declare fastcc", "declare"),
        (call("void @g(i32 inreg)", "call void @g(i32 inreg 1)"), "inreg 1", "1"),
        (function("amdgpu_ps void @f()", "call void @llvm.amdgcn.kill(i1 true)"), "amdgpu_ps ", ""),
        (function("void @f(i32 inreg %a)", "call void asm \"; $0\", \"s\"(i32 %a)"), "inreg ", ""),
        (function("spir_kernel void @f(ptr addrspace(1) %p)", ""), " addrspace(1)", ""),
        (function(shader, ""), "@f()", "@f(i32 %a)"),
        ("declare ptr @__builtin(i32)".to_owned(), "ptr", "void"),
        (function("void @f()", wmma), "v8f32", "v2f32"),
        (function("void @f()", "call void @g() [ \"convergencectrl\"(token %t) ]"), "%t", "none"),
        (unit.to_owned(), "!llvm.dbg.cu = !{!0}\n", ""),
        (function("void @f()", "%a = alloca i32, addrspace(5)"), ", addrspace(5)", ""),
        (cast("target triple = \"spirv64\""), " addrspace(4)", ""),
        (cast(""), " addrspace(4)", ""),
    ];
    for (legal, part, edited) in edits {
        let [before, after] =
            [&legal, &legal.replace(part, edited)].map(|text| Module::parse(text).unwrap());
        assert!(!Rules::of(&before).admits(&after), "{after}");
        assert!(Rules::of(&after).admits(&after), "{after}");
    }
}

#[test]
fn a_cast_is_judged_by_the_triple() {
    let module = Module::parse(&cast("")).unwrap();
    assert!(module.misuse(Some("spirv64")).is_empty());
    assert_eq!(module.misuse(Some("nvptx64")), [Misuse::Cast(1, 4)].into());
}
