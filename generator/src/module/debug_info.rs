//! Debug info: a location for each instruction, and variables for some results.

use warpsmith_ir::{Construct, Entity, Inst, Op, Operand, Target, Type, Value};

use super::builder::Builder;
use super::dice::Percent;

/// A result is a variable, and an instruction comes from an inlined function.
const VARIABLE: Percent = 60;
const INLINED: Percent = 25;
/// The nodes below this number are the same in every module, so that linked modules have one compile unit.
const SHARED_NODES: u64 = 10;
/// Each function has two nodes of its own. This keeps their numbers within the 32 bits that LLVM reads.
const FUNCTIONS: u64 = 1 << 30;

#[rustfmt::skip]
const EXPRESSIONS: [&str; 4] = ["", "", "DW_OP_plus_uconst, 4, DW_OP_stack_value", "DW_OP_LLVM_fragment, 0, 8"];

fn metadata(text: String) -> Operand {
    Operand::new(Type::Other("metadata".into()), Value::literal(text))
}

impl Builder<'_, '_> {
    /// Describes the finished function.
    pub(super) fn add_debug_info(&mut self) -> Option<()> {
        self.allow(&Construct::new("!dbg", &Type::Void))?;
        // Full debug info needs PTX 7.5, which is sure to be there only from sm_90 on.
        let is_full = self.config.target != Target::Nvptx || self.config.generation >= 90;
        let own = SHARED_NODES + 2 * (self.id % FUNCTIONS);
        let inlined = own + 1;
        let has_variables = is_full
            && self
                .allow(&Construct::new("llvm.dbg.value", &Type::Void))
                .is_some();

        let mut blocks = std::mem::take(&mut self.function.blocks);
        let mut line = 1;
        for block in &mut blocks {
            for mut inst in std::mem::take(&mut block.insts) {
                line += 1;
                let here = format!("!DILocation(line: {line}, scope: !{own})");
                let location = if self.dice.chance(INLINED) {
                    format!("!DILocation(line: 1, scope: !{inlined}, inlinedAt: {here})")
                } else {
                    here.clone()
                };
                inst.options.push(format!("!dbg {location}").into());
                // Nothing may stand between phis.
                let is_variable = has_variables && inst.op != Op::Phi && self.dice.chance(VARIABLE);
                let result = block.insts.push_mut(inst).result();
                if is_variable && let Some(result) = result {
                    let mut call = self.variable_at(result, own, line);
                    call.options.push(format!("!dbg {here}").into());
                    block.insts.push(call);
                }
            }
        }
        self.function.blocks = blocks;
        self.function.attributes.push(format!("!dbg !{own}").into());

        let kind = if is_full {
            "FullDebug"
        } else {
            "DebugDirectivesOnly"
        };
        let unit = format!(
            "distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: {kind})"
        );
        let subprogram = |name: &str| {
            format!(
                "distinct !DISubprogram(name: \"{name}\", file: !1, line: 1, \
                 type: !DISubroutineType(types: !{{null}}), spFlags: DISPFlagDefinition, unit: !0)"
            )
        };
        let nodes = [
            ("llvm.dbg.cu".to_owned(), "!{!0}".to_owned()),
            ("llvm.module.flags".to_owned(), "!{!2}".to_owned()),
            ("0".to_owned(), unit),
            (
                "1".to_owned(),
                "!DIFile(filename: \"kernel.c\", directory: \"/\")".to_owned(),
            ),
            (
                "2".to_owned(),
                "!{i32 2, !\"Debug Info Version\", i32 3}".to_owned(),
            ),
            (own.to_string(), subprogram(&self.function.name)),
            (inlined.to_string(), subprogram("inlined")),
        ];
        self.module
            .entities
            .extend(nodes.map(|(name, node)| Entity {
                text: format!("!{name} = {node}").into(),
                defines: Some(('!', name.into())),
            }));
        Some(())
    }

    /// Says that a variable of the function `scope` has this value. Newer versions turn the call into a record.
    fn variable_at(&mut self, value: Operand, scope: u64, line: u32) -> Inst {
        const POINTER_BITS: u64 = 64;
        let bits = value.ty.bits().unwrap_or(POINTER_BITS).next_multiple_of(16);
        let ty =
            format!("!DIBasicType(name: \"u{bits}\", size: {bits}, encoding: DW_ATE_unsigned)");
        let arguments = [
            value.to_string(),
            format!("!DILocalVariable(name: \"x{line}\", scope: !{scope}, type: {ty})"),
            format!("!DIExpression({})", self.dice.one_of(&EXPRESSIONS)),
        ];
        let callee = Value::Global("llvm.dbg.value".into());
        let mut inst = Inst::call(Type::Void, callee, arguments.map(metadata));
        self.mark_strict(&mut inst);
        inst
    }
}
