//! The SPIR-V interpreter skips a module whose annotations may change what its instructions mean.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, Decoration, ExecutionMode, FPRoundingMode, FunctionControl, LinkageType,
    MemoryModel, Word,
};
use warpsmith_execute::{Comparison, Executable, Outcome, Settings, Stop};
use warpsmith_ir::{Module, Target};

/// The outcome for a function that doubles a float. `annotate` gets the ids of the function and of its sum.
fn outcome(annotate: impl FnOnce(&mut Builder, Word, Word)) -> Outcome {
    let mut builder = Builder::new();
    builder.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    let float = builder.type_float(32, None);
    let signature = builder.type_function(float, [float]);
    let function = builder
        .begin_function(float, None, FunctionControl::NONE, signature)
        .unwrap();
    let x = builder.function_parameter(float).unwrap();
    builder.begin_block(None).unwrap();
    let sum = builder.f_add(float, None, x, x).unwrap();
    builder.ret_value(sum).unwrap();
    builder.end_function().unwrap();
    let export = [Operand::from("f"), LinkageType::Export.into()];
    builder.decorate(function, Decoration::LinkageAttributes, export);
    annotate(&mut builder, function, sum);

    let words = builder.module().assemble();
    let binary: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let ir = "define float @f(float %x) {\n%r = fadd float %x, %x\nret float %r\n}";
    let module = Module::parse(ir).unwrap();
    Executable::parse(Target::Spirv, &binary).map_or_else(
        |reason| Outcome::Skipped(reason.into()),
        |executable| {
            Comparison::new(&module, &executable, Settings::with_launches(8))
                .run(&module.functions[0])
                .outcome
        },
    )
}

#[test]
fn an_annotation_without_a_model_is_not_ignored() {
    assert_eq!(outcome(|_, _, _| {}), Outcome::Right);
    let skipped = [
        outcome(|builder, _, sum| builder.decorate(sum, Decoration::RelaxedPrecision, [])),
        outcome(|builder, _, sum| {
            builder.decorate(
                sum,
                Decoration::FPRoundingMode,
                [FPRoundingMode::RTZ.into()],
            );
        }),
        outcome(|builder, function, _| {
            builder.execution_mode(function, ExecutionMode::RoundingModeRTZ, [32]);
        }),
    ];
    for outcome in skipped {
        assert!(
            matches!(outcome, Outcome::Skipped(Stop::NotModelled(_))),
            "{outcome:?}"
        );
    }
}
