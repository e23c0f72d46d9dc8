//! Where operands come from, and where results go.

use warpsmith_ir::{Global, Inst, Op, Operand, Param, Type, Value};

use super::builder::Builder;
use super::config::{CONSTANT, LOAD, REUSE};
use super::dice::Percent;

/// A probe's operand is a constant.
const PLAIN_CONSTANT: Percent = 8;
/// The compiler can see where a new pointer points.
const DERIVED_POINTER: Percent = 20;
/// Offsets in bytes, around the limits of the addressing modes.
const OFFSETS: [i64; 8] = [16, -16, 256, 4096, -4096, 65536, 1 << 23, i32::MIN as i64];

impl Builder<'_, '_> {
    /// A value of this type, from wherever.
    pub(super) fn value(&mut self, ty: &Type) -> Operand {
        let earlier = (!self.plain && self.dice.chance(REUSE))
            .then(|| self.earlier(ty))
            .flatten();
        let constant = if self.plain { PLAIN_CONSTANT } else { CONSTANT };
        earlier.unwrap_or_else(|| {
            if self.dice.chance(constant) {
                self.constant(ty)
            } else {
                self.unknown(ty)
            }
        })
    }

    /// A result that is waiting for a use if there is one, else any value in scope.
    fn earlier(&mut self, ty: &Type) -> Option<Operand> {
        self.unused
            .iter()
            .rfind(|result| result.ty == *ty)
            .cloned()
            .or_else(|| {
                let params = self.function.params.iter().map(Param::operand);
                let candidates: Vec<_> = params
                    .chain(self.scope.iter().cloned())
                    .filter(|value| value.ty == *ty)
                    .collect();
                self.dice.pick(&candidates).cloned()
            })
    }

    /// A new value that the compiler knows nothing about, unless every way to get one is to be avoided.
    pub(super) fn unknown(&mut self, ty: &Type) -> Operand {
        let from_memory = !self.plain && self.dice.chance(LOAD);
        let found = if from_memory {
            self.fetch(ty).or_else(|| self.param(ty))
        } else {
            self.param(ty).or_else(|| self.fetch(ty))
        };
        found.unwrap_or_else(|| Operand::zero(ty.clone()))
    }

    pub(super) fn param(&mut self, ty: &Type) -> Option<Operand> {
        if !self.can_take(ty) || !self.config.has(ty) {
            return None;
        }
        let mut param = Param::new(ty.clone(), self.local_name("a"));
        self.allow(&self.function.param_construct(&param))?;
        param.attributes.extend(self.parameter_attribute(ty));
        Some(self.function.params.push_mut(param).operand())
    }

    pub(super) fn fetch(&mut self, ty: &Type) -> Option<Operand> {
        self.allow(&warpsmith_ir::Construct::new("load", ty))?;
        let pointer = self.pointer(self.config.memory.global, ty)?;
        self.emit(Inst::new(Op::Load(None), ty.clone(), [pointer]))
    }

    /// A pointer to a `content` in an address space.
    pub(super) fn pointer(&mut self, space: u32, content: &Type) -> Option<Operand> {
        let (memory, ty) = (self.config.memory, Type::Ptr(space));
        if memory.is_shader() {
            return self.variable(space, content, Value::literal("poison"));
        }
        let earlier = (!self.plain && self.dice.chance(REUSE / 2))
            .then(|| self.earlier(&ty))
            .flatten();
        let known = earlier.or_else(|| {
            let is_derived =
                !self.plain && *content != Type::Void && self.dice.chance(DERIVED_POINTER);
            is_derived.then(|| self.derived_pointer(space, content))?
        });
        known.or_else(|| self.param(&ty)).or_else(|| {
            // A kernel cannot take every kind of pointer, and a shader only a few, but they can load them.
            let holder = self.param(&Type::Ptr(memory.global));
            let holder = holder.or_else(|| self.variable(memory.global, &ty, Value::zero(&ty)))?;
            self.emit(Inst::new(Op::Load(None), ty, [holder]))
        })
    }

    /// A pointer at an offset from another, into a variable or the stack, or out of another address space.
    fn derived_pointer(&mut self, space: u32, content: &Type) -> Option<Operand> {
        let (memory, ty) = (self.config.memory, Type::Ptr(space));
        let is_on_stack = space == self.config.target.stack_space();
        let is_generic = memory.generic == Some(space);
        let pointer = match self.dice.within(0..=3) {
            0 if memory.initialised.contains(&space) => {
                self.variable(space, content, Value::zero(content))
            }
            0 if space == memory.shared && self.function.is_kernel() => {
                self.variable(space, content, Value::literal("undef"))
            }
            0 if is_on_stack => self.param_in_memory(content),
            1 if is_on_stack => self.alloca(content, None),
            2 if is_generic => {
                let &origin = self.dice.pick(memory.writable)?;
                memory.castable.contains(&origin).then_some(())?;
                let from = self.pointer(origin, content)?;
                self.cast("addrspacecast", from, ty.clone())
            }
            _ if memory.writable.contains(&space) || memory.read_only.contains(&space) => {
                let offset = Operand::int(32, self.dice.one_of(&OFFSETS));
                let operands = [self.param(&ty)?, offset];
                self.emit_with_flags(Inst::new(Op::Gep(Type::Int(8)), ty.clone(), operands))
            }
            _ => None,
        };
        pointer.filter(|pointer| pointer.ty == ty)
    }

    /// Defines a global variable, and returns its address.
    pub(super) fn variable(&mut self, space: u32, ty: &Type, value: Value) -> Option<Operand> {
        let name = self.global_name("g");
        self.define(Global {
            name,
            flags: Vec::new(),
            space,
            constant: false,
            ty: ty.clone(),
            value: Some(value),
            options: Vec::new(),
        })
    }

    pub(super) fn define(&mut self, mut global: Global) -> Option<Operand> {
        self.config.has(&global.ty).then_some(())?;
        self.allow(&global.construct())?;
        let memory = self.config.memory;
        global.constant = memory.read_only.contains(&global.space);
        if memory.is_shader() || global.space == memory.shared {
            global.flags = vec!["internal".into()];
        }
        let address = Operand::new(Type::Ptr(global.space), Value::Global(global.name.clone()));
        self.module.globals.push(global);
        Some(address)
    }

    /// Stores the unused results among those that came into scope after the first `outer`.
    pub(super) fn store_unused(&mut self, outer: usize) {
        let inner = self.scope.get(outer..).unwrap_or_default();
        let results: Vec<_> = self
            .unused
            .extract_if(.., |result| inner.contains(result))
            .collect();
        for result in results {
            // A pointer of its own for each, or one store would make the others dead.
            let was_plain = std::mem::replace(&mut self.plain, true);
            let allowed = self.allow(&warpsmith_ir::Construct::new("store", &result.ty));
            if let Some(pointer) =
                allowed.and_then(|()| self.pointer(self.config.memory.global, &result.ty))
            {
                self.emit(Inst::store(result, pointer));
            }
            self.plain = was_plain;
        }
    }
}
