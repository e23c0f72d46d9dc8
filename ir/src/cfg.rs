//! Repairs and tidies a function's control flow after its terminators have changed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Block, Function, Inst, Name, Op};

impl Block {
    /// The blocks that its terminator can go to, once for each edge.
    pub fn successors(&self) -> &[Name] {
        self.insts
            .last()
            .map_or(&[], |terminator| &terminator.labels)
    }

    /// Its phis, to edit.
    pub fn phis_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.insts.iter_mut().filter(|inst| inst.op == Op::Phi)
    }
}

impl Function {
    /// Drops unreachable blocks, and the inputs of phis whose edges are gone.
    pub fn repair_control_flow(&mut self) {
        let edges = self.reachable_edges();
        let entered: FxHashSet<&Name> = edges.keys().map(|(_, to)| to).collect();
        let entry = self.blocks.first().map(|block| block.label.clone());
        let dead = self.blocks.extract_if(.., |b| {
            Some(&b.label) != entry.as_ref() && !entered.contains(&b.label)
        });
        let lost = dead
            .flat_map(|block| block.insts)
            .filter_map(|inst| inst.result())
            .collect();
        for block in &mut self.blocks {
            let here = block.label.clone();
            for phi in block.phis_mut() {
                let mut seen = FxHashMap::default();
                let inputs =
                    phi.operands
                        .drain(..)
                        .zip(phi.labels.drain(..))
                        .filter(|(_, from)| {
                            let count = seen
                                .entry(from.clone())
                                .and_modify(|count| *count += 1)
                                .or_insert(1);
                            edges
                                .get(&(from.clone(), here.clone()))
                                .is_some_and(|edges| *count <= *edges)
                        });
                (phi.operands, phi.labels) = inputs.collect::<(Vec<_>, Vec<_>)>();
            }
        }
        self.supply(lost);
    }

    /// How often each edge occurs among the blocks that the entry reaches.
    fn reachable_edges(&self) -> FxHashMap<(Name, Name), usize> {
        let mut unvisited: FxHashMap<&Name, &Block> =
            self.blocks.iter().map(|b| (&b.label, b)).collect();
        let mut pending: Vec<&Name> = self
            .blocks
            .first()
            .map(|entry| &entry.label)
            .into_iter()
            .collect();
        let mut edges = FxHashMap::default();
        while let Some(label) = pending.pop() {
            for next in unvisited.remove(label).map_or(&[][..], Block::successors) {
                *edges.entry((label.clone(), next.clone())).or_default() += 1;
                pending.push(next);
            }
        }
        edges
    }

    /// Joins a block to its only predecessor if that jumps straight to it and `join` agrees.
    pub fn merge_blocks(&mut self, mut join: impl FnMut() -> bool) {
        let mut entries: FxHashMap<Name, usize> = FxHashMap::default();
        self.blocks
            .iter()
            .flat_map(Block::successors)
            .for_each(|to| *entries.entry(to.clone()).or_default() += 1);
        let index: FxHashMap<Name, usize> = self
            .blocks
            .iter()
            .map(|b| b.label.clone())
            .zip(0..)
            .collect();
        let (mut values, mut merged_into) = (FxHashMap::default(), FxHashMap::default());
        for at in 0..self.blocks.len() {
            while let Some(Inst {
                op: Op::Br, labels, ..
            }) = self.blocks[at].insts.last()
                && let [label] = &labels[..]
                && let Some(&next) = index
                    .get(label)
                    .filter(|&&next| next != at && entries[label] == 1)
                && join()
            {
                merged_into.insert(label.clone(), self.blocks[at].label.clone());
                let mut insts = std::mem::take(&mut self.blocks[next].insts);
                let phis = insts.extract_if(.., |inst| inst.op == Op::Phi);
                values.extend(phis.filter_map(|mut phi| phi.name.zip(phi.operands.pop())));
                self.blocks[at].insts.pop();
                self.blocks[at].insts.append(&mut insts);
            }
        }
        self.blocks.retain(|block| !block.insts.is_empty());
        for from in self
            .blocks
            .iter_mut()
            .flat_map(Block::phis_mut)
            .flat_map(|phi| &mut phi.labels)
        {
            while let Some(survivor) = merged_into.get(from) {
                *from = survivor.clone();
            }
        }
        self.replace_uses(&values);
    }
}
