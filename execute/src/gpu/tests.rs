//! Who is blamed for what a GPU does. The worker here only plays back results, since no test may need a GPU.

use std::io::BufReader;
use std::os::unix::net::UnixStream;

use warpsmith_ir::{Module, Target};

use super::protocol::{Answer, Greeting, Question, receive, send};
use super::{Gpu, GpuOutcome};
use crate::{Comparison, Executable, Settings};

const RIGHT: u8 = 7;
const WRONG: u8 = 8;

/// The outcome for a function that should return [`RIGHT`], given what each runner returns.
fn outcome(interpreted: u8, optimised: u8, unoptimised: u8) -> GpuOutcome {
    let module = Module::parse(&format!("define i32 @f() {{\nret i32 {RIGHT}\n}}")).unwrap();
    let ptx = format!(
        ".version 7.0\n.address_size 64\n.func (.param .b32 r) f() {{ st.param.b32 [r], {interpreted}; }}"
    );
    let executable = Executable::parse(Target::Nvptx, ptx.as_bytes()).unwrap();
    let (ours, theirs) = UnixStream::pair().unwrap();
    std::thread::spawn(move || {
        let mut questions = BufReader::new(&theirs);
        while let Ok(question) = receive(&mut questions) {
            let Question::Run(mut request) = question else {
                send(
                    &theirs,
                    &Ok::<_, String>(Greeting {
                        device: "a GPU".to_owned(),
                        arena: 0,
                    }),
                )
                .unwrap();
                continue;
            };
            request.memory[0] = if request.optimises {
                optimised
            } else {
                unoptimised
            };
            send(&theirs, &Answer::Memory(request.memory)).unwrap();
        }
    });
    let comparison = Comparison::new(&module, &executable, Settings::with_launches(1));
    comparison
        .run_on(&mut Gpu::connect(ours).unwrap(), &module.functions[0])
        .unwrap()
}

#[test]
fn the_assembler_is_blamed_only_if_its_optimiser_alone_is_wrong() {
    assert_eq!(outcome(RIGHT, RIGHT, RIGHT), GpuOutcome::Right);
    assert!(
        matches!(outcome(WRONG, WRONG, WRONG), GpuOutcome::Confirmed(found) if !found.blames_assembler())
    );
    assert!(
        matches!(outcome(RIGHT, WRONG, RIGHT), GpuOutcome::WrongAssembler(found) if found.blames_assembler() && found.demonstration.is_some())
    );
    assert!(matches!(
        outcome(RIGHT, WRONG, WRONG),
        GpuOutcome::Disagreement(_)
    ));
    assert!(matches!(
        outcome(WRONG, RIGHT, RIGHT),
        GpuOutcome::Disagreement(_)
    ));
}
