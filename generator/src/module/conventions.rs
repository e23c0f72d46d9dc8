//! Calling conventions and linkage: what kind of function this is, and what it may then take and return.

use warpsmith_ir::{Construct, Target, Text, Type};

use super::builder::{Builder, Role};
use super::config::{DECORATION, KERNEL};
use super::dice::Percent;

/// A function is a shader, where the triple has shaders.
const SHADER: Percent = 70;
/// A function has a convention or a linkage other than the default.
const UNUSUAL: Percent = 10;
/// The registers that a graphics shader's inputs, or its outputs, may fill. They cannot go on the stack.
const SHADER_REGISTERS: u64 = 16;

const LINKAGES: &[&str] = &[
    "weak_odr",
    "linkonce_odr",
    "dso_local",
    "hidden",
    "protected",
];

/// How many 32-bit registers a graphics shader needs for a value, if it can pass one of this type.
fn registers(ty: &Type) -> Option<u64> {
    match (ty, ty.scalar().bits()) {
        (Type::Ptr(0..=6), _) => Some(2),
        (_, Some(bits @ (16 | 32 | 64))) => Some(bits.div_ceil(32) * ty.member_count().max(1)),
        (Type::Struct { fields, .. }, _) => fields.iter().map(registers).sum(),
        _ => None,
    }
}

impl Builder<'_, '_> {
    /// Decides what kind of function this is.
    pub(super) fn vary_function(&mut self) {
        self.strict = self
            .dice
            .pick(&self.config.operations)
            .is_some_and(|operation| operation.is_strict());
        self.maybe_shader();
        if self.dice.chance(KERNEL) {
            self.make_kernel();
        }
        if self.role == Role::Function && self.dice.chance(UNUSUAL) {
            let convention = self.callable_convention();
            self.function.flags.extend(convention);
        }
        if !self.config.memory.is_shader() && self.dice.chance(UNUSUAL) {
            let linkage = self.dice.pick(LINKAGES).map(|&word| word.into());
            self.function.flags.splice(0..0, linkage);
        }
        self.add_common_attribute();
        self.add_kernel_attribute();
    }

    /// Makes the function a kernel, unless it already has a role or the target has no kernels.
    pub(super) fn make_kernel(&mut self) {
        if !self.config.memory.is_shader() && self.role == Role::Function {
            self.role = Role::Kernel;
            let convention = self.config.target.kernel_convention();
            self.function.flags.push(convention.into());
        }
    }

    /// Often makes the function a shader, if the triple has any.
    pub(super) fn maybe_shader(&mut self) -> Option<()> {
        let config = self.config;
        if config.memory.is_shader() && self.dice.chance(KERNEL) {
            self.role = Role::VulkanShader;
            self.function.flags.clear();
            let entry = [
                "\"hlsl.shader\"=\"compute\"",
                "\"hlsl.numthreads\"=\"8,1,1\"",
            ];
            self.function.attributes.extend(entry.map(Text::from));
        } else if config.is_graphics && self.dice.chance(SHADER) {
            let mut stages = vec!["ps", "cs", "vs", "gs", "hs"];
            // From gfx9 on, these two are merged into the stages that follow them.
            if config.generation < 9 {
                stages.extend(["ls", "es"]);
            }
            if config.generation >= 11 && config.version >= 18 {
                stages.push("cs_chain");
            }
            let convention = format!("amdgpu_{}", self.dice.pick(&stages)?);
            self.allow(&Construct::new(&*convention, &Type::Void))?;
            self.role = Role::GraphicsShader;
            self.function.flags.push(convention.into());
        }
        Some(())
    }

    /// A convention for a function that others call, unless that is to be avoided.
    pub(super) fn callable_convention(&mut self) -> Option<Text> {
        let convention = match self.config.target {
            Target::Amdgcn if self.config.is_graphics => "amdgpu_gfx",
            Target::Amdgcn => self.dice.one_of(&["fastcc", "fastcc", "coldcc"]),
            Target::Nvptx => self.dice.one_of(&["fastcc", "ptx_device", "coldcc"]),
            Target::Spirv => self.dice.one_of(&["spir_func", "spir_func", "fastcc"]),
        };
        self.allow(&Construct::new(convention, &Type::Void))?;
        Some(convention.into())
    }

    /// The convention of a function that this one is to call. Graphics code can call only its own kind.
    pub(super) fn callee_convention(&mut self) -> Option<Text> {
        if self.config.is_graphics && self.role != Role::Kernel {
            Some("amdgpu_gfx".into())
        } else if !self.config.is_graphics && self.dice.chance(DECORATION) {
            self.callable_convention()
        } else {
            None
        }
    }

    /// Whether the function can have another parameter of this type.
    pub(super) fn can_take(&self, ty: &Type) -> bool {
        match self.role {
            Role::Function => true,
            Role::Kernel => {
                let spaces = self.config.memory.kernel_arguments;
                ty.all_parts(|part| part.address_space().is_none_or(|s| spaces.contains(&s)))
            }
            Role::GraphicsShader => {
                let types = self.function.params.iter().map(|param| &param.ty);
                let needed: Option<u64> = types.chain([ty]).map(registers).sum();
                !ty.is_aggregate() && needed.is_some_and(|needed| needed <= SHADER_REGISTERS)
            }
            Role::VulkanShader => false,
        }
    }

    /// Whether the function can return a value of this type.
    pub(super) fn can_return(&self, ty: &Type) -> bool {
        match self.role {
            Role::Function => true,
            Role::GraphicsShader => {
                let is_chained = self.function.flags.iter().any(|f| f.contains("_chain"));
                !is_chained && registers(ty).is_some_and(|needed| needed <= SHADER_REGISTERS)
            }
            Role::Kernel | Role::VulkanShader => false,
        }
    }
}
