use serde_json::json;
use warpsmith_corpus::{
    Cell, Contents, Finding, Input, KnownList, Learned, Outcome, Rule, RunRecord, Tried,
};
use warpsmith_driver::{Invocation, Limits, Machine, Options, Runner, Toolchains};
use warpsmith_ir::{Construct, Target, Type};
use warpsmith_triage::Overview;

pub(crate) const FP128: &str = "define fp128 @identity(fp128 %x) {\n  ret fp128 %x\n}\n";
pub(crate) const HOSTILE: &str =
    "`touch x` $(touch x) '\" | %s\n```\n; RUN: false\n</script><img src=x> ]]> \x1b[2J";

/// What llc `version` makes of `ir` on NVPTX, compared with llc 14, 19 and 22.
pub(crate) fn finding(version: &str, ir: &str) -> Finding {
    let runner = Runner::new(Limits::default()).unwrap();
    let run = |version| {
        let llvm = Toolchains::new(&runner).resolve(version).unwrap();
        let llc = llvm
            .adopt(&Invocation::llc(Machine::default_of(Target::Nvptx)))
            .unwrap();
        let llc = llvm.reading(&llc, ir);
        (
            runner.compile(
                &llc,
                ir,
                Options {
                    symbols: true,
                    ..Options::PLAIN
                },
            ),
            llc,
            llvm.identity.clone(),
        )
    };
    let (own, llc, toolchain) = run(version);
    let signature = own.verdict.signature().unwrap();
    let mut finding: Finding = serde_json::from_value(json!({
        "format": 1, "id": Finding::identify(Target::Nvptx, signature, &[]), "kind": signature.kind,
        "title": signature.to_string(), "target": "nvptx", "reproducer": "reduced.ll", "tool": "llc",
        "command": llc.argv("reduced.ll", "/dev/null"), "args": llc.args(), "toolchain": toolchain,
        "signature": signature,
    }))
    .unwrap();
    finding
        .comparison
        .add(["14", "19", "22"].map(run).map(|(run, _, toolchain)| {
            let outcome = run
                .verdict
                .signature()
                .map_or(Outcome::Ok, |other| Outcome::Failed {
                    kind: other.kind,
                    title: other.to_string(),
                    same: other.matches(signature),
                });
            Cell {
                unchecked: Default::default(),
                input: Input::Ir,
                target: Target::Nvptx,
                toolchain,
                baseline: false,
                outcome,
            }
        }));
    (finding.texts.reproducer, finding.texts.log) = (ir.to_owned(), own.log);
    finding
}

/// Two nights of two shards. Of every four findings one is fixed, one new, one still failing and one misuse.
pub(crate) fn campaign(size: usize) -> Overview {
    let model = finding("19", FP128);
    let nights = ["2025-01-01T02:00:00Z", "2025-01-02T02:00:00Z"].map(|time| time.parse().unwrap());
    let findings = (0..size).map(|n| {
        let mut finding = Finding {
            id: format!("{n:012x}"),
            ..model.clone()
        };
        finding.signature.pass = format!("Pass {}", n / 8);
        finding.title = if n == 1 {
            HOSTILE.to_owned()
        } else {
            finding.signature.to_string()
        };
        finding.advice = (n % 4 == 3).then(|| "use -mcpu=sm_90".to_owned());
        if n % 4 != 1 {
            finding.record(&model.toolchain, nights[0], true);
        }
        finding.record(&model.toolchain, nights[1], n % 4 != 0);
        finding
    });
    let shard = |started, shard: &str| -> RunRecord {
        serde_json::from_value(json!({ "started": started, "shard": shard, "toolchains": [model.toolchain], "functions": 60_000 })).unwrap()
    };
    let mut learned = Learned::new(model.toolchain.clone(), nights[1]);
    for n in (0..350 * 23).filter(|n| n % 9 != 0) {
        let (operation, class) = (format!("operation.{}", n / 23), format!("class {}", n % 23));
        let result = [Tried::Crashes, Tried::Refused]
            .get(n % 17)
            .copied()
            .unwrap_or(Tried::Compiles);
        let constructs = vec![Construct::new(&operation, &Type::Void)];
        let reason = "Cannot select".to_owned();
        learned.rules.insert(Rule {
            target: Target::Nvptx,
            language: None,
            flags: vec![],
            constructs,
            reason,
        });
        learned.note(Target::Nvptx, operation, class, result);
    }
    let runs = nights
        .into_iter()
        .flat_map(|night| [shard(night, "1/2"), shard(night, "2/2")])
        .collect();
    let contents = Contents {
        findings: findings.collect(),
        runs,
        learned: vec![learned],
        damaged: vec![],
    };
    Overview::new(contents, &KnownList::default())
}
