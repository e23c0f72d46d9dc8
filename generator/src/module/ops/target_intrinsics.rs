//! The commonest intrinsics of single targets, on the types that their documentation allows.

use super::super::operation::Domain::{Fixed, InShader, NarrowOf, Of, ScalarOf};
use super::super::operation::Elements::{Ints, NativeFloats, ShortFloats, Words};
use super::row::{Row, intrinsic};

#[rustfmt::skip]
pub(super) const NVVM: &[Row] = &[
    intrinsic(14, Fixed, "i32 .", "nvvm.read.ptx.sreg.tid.x nvvm.read.ptx.sreg.ctaid.y nvvm.read.ptx.sreg.laneid"),
    intrinsic(14, Fixed, "void .", "nvvm.barrier0 nvvm.membar.gl nvvm.membar.cta"),
    intrinsic(14, Fixed, "void . i32", "nvvm.bar.warp.sync"),
    intrinsic(14, Fixed, "i32 . i32 i32 i32 i32", "nvvm.shfl.sync.bfly.i32 nvvm.shfl.sync.idx.i32"),
    intrinsic(14, Fixed, "f32 . i32 f32 i32 i32", "nvvm.shfl.sync.down.f32 nvvm.shfl.sync.up.f32"),
    intrinsic(14, Fixed, "i32 . i32 i1", "nvvm.vote.ballot.sync"),
    intrinsic(14, Fixed, "f32 . f32", "nvvm.rsqrt.approx.f nvvm.sqrt.rn.f nvvm.saturate.f nvvm.sin.approx.f"),
    intrinsic(14, Fixed, "f32 . f32 f32", "nvvm.fmax.f nvvm.add.rz.f nvvm.div.approx.f"),
    intrinsic(14, Fixed, "f64 . f64 f64 f64", "nvvm.fma.rn.d"),
    intrinsic(14, Fixed, "i32 . i32 i32", "nvvm.mul24.i nvvm.mulhi.ui"),
    intrinsic(14, Fixed, "i32 . i32 i32 i32", "nvvm.prmt nvvm.sad.i"),
    intrinsic(14, Fixed, "i32 . f64", "nvvm.d2i.rn nvvm.d2i.hi"),
    intrinsic(14, Fixed, "i1 . p0", "nvvm.isspacep.global nvvm.isspacep.shared"),
    intrinsic(14, Of(NativeFloats), "T .T.p1 p1 i32=16", "nvvm.ldu.global.f"),
];

#[rustfmt::skip]
pub(super) const NVVM_AMPERE: &[Row] = &[
    intrinsic(14, Fixed, "i32 . i32 i32", "nvvm.redux.sync.add nvvm.redux.sync.umin nvvm.match.any.sync.i32"),
    intrinsic(18, Fixed, "v2bf16 . f32 f32", "nvvm.ff2bf16x2.rn"),
    intrinsic(14, Fixed, "v2f16 . f32 f32", "nvvm.ff2f16x2.rn"),
    intrinsic(14, Fixed, "void . p3 p1", "nvvm.cp.async.ca.shared.global.4"),
];

#[rustfmt::skip]
pub(super) const AMDGCN: &[Row] = &[
    intrinsic(14, Fixed, "i32 .", "amdgcn.workitem.id.x amdgcn.workitem.id.y amdgcn.workgroup.id.x"),
    intrinsic(14, Fixed, "void .", "amdgcn.s.barrier amdgcn.wave.barrier"),
    intrinsic(14, Fixed, "i32 . i32 i32", "amdgcn.mbcnt.lo amdgcn.ds.bpermute"),
    intrinsic(14, Fixed, "i32 . i32 i32=31|32795", "amdgcn.ds.swizzle"),
    intrinsic(14, Fixed, "i32 .i32 i32 i32 i32", "amdgcn.ubfe amdgcn.sbfe"),
    intrinsic(14, Fixed, "v2f16 . f32 f32", "amdgcn.cvt.pkrtz"),
    intrinsic(14, Fixed, "f32 .f32 f32 f32 f32", "amdgcn.fmed3"),
    intrinsic(14, Fixed, "i1 . p0", "amdgcn.is.shared amdgcn.is.private"),
    intrinsic(14, ScalarOf(NativeFloats), "T .T T", "amdgcn.rcp amdgcn.rsq amdgcn.fract amdgcn.frexp.mant"),
    intrinsic(14, ScalarOf(NativeFloats), "i1 .T T i32", "amdgcn.class"),
    intrinsic(19, Of(Words), "T .T T", "amdgcn.readfirstlane"),
    intrinsic(19, Of(Words), "T .T T i32", "amdgcn.readlane"),
    intrinsic(19, Of(Words), "T .T T i32 T", "amdgcn.writelane"),
    intrinsic(14, Of(Words), "T .T T", "amdgcn.strict.wwm"),
    intrinsic(20, Of(Words), "T .T T T i32=1|257|320 i32=15 i32=15 i1=false|true", "amdgcn.update.dpp"),
    intrinsic(14, NarrowOf(Words), "T .T v4i32 i32 i32=0|16 i32=0|1", "amdgcn.raw.buffer.load"),
    intrinsic(14, NarrowOf(Words), "void .T T v4i32 i32 i32=0|16 i32=0|1", "amdgcn.raw.buffer.store"),
    intrinsic(17, NarrowOf(Words), "T .T p8 i32 i32 i32=0 i32=0", "amdgcn.struct.ptr.buffer.load"),
];

pub(super) const AMDGCN_BALLOT: &[Row] = &[intrinsic(14, Fixed, "B .B i1", "amdgcn.ballot")];

#[rustfmt::skip]
pub(super) const AMDGCN_GFX10: &[Row] = &[
    intrinsic(14, Fixed, "L .L L i32=1|5", "amdgcn.mov.dpp8"),
    intrinsic(19, Of(Words), "T .T T T i32 i32 i1=false i1=false|true", "amdgcn.permlane16"),
];

/// What clang makes of HLSL's functions. A toolchain lists these among the back end's private ones, with nothing to
/// tell them apart.
#[rustfmt::skip]
pub(super) const HLSL: &[Row] = &[
    intrinsic(22, Fixed, "i32 .i32 i32=0|1|2", "spv.thread.id spv.group.id spv.thread.id.in.group"),
    intrinsic(22, Fixed, "i32 .", "spv.flattened.thread.id.in.group spv.wave.get.lane.count"),
    intrinsic(22, Fixed, "void .", "spv.group.memory.barrier.with.group.sync"),
    intrinsic(22, Fixed, "i1 . i1", "spv.wave.all spv.wave.any"),
    intrinsic(22, Fixed, "i32 . i1", "spv.wave.active.countbits"),
    intrinsic(22, Fixed, "i32 . i32 i32 i32", "spv.dot4add.i8packed spv.dot4add.u8packed"),
    intrinsic(22, InShader(1, ShortFloats), "T .T T", "spv.degrees spv.radians spv.frac spv.rsqrt spv.saturate"),
    intrinsic(22, InShader(1, ShortFloats), "T .T T T", "spv.step"),
    intrinsic(22, InShader(1, ShortFloats), "T .T T T T", "spv.lerp spv.nclamp spv.smoothstep spv.faceforward"),
    intrinsic(22, InShader(1, ShortFloats), "M .T T", "spv.isinf spv.isnan"),
    intrinsic(22, InShader(2, ShortFloats), "T .T T", "spv.normalize"),
    intrinsic(22, InShader(2, ShortFloats), "T .T T T", "spv.reflect"),
    intrinsic(22, InShader(2, ShortFloats), "E .T T", "spv.length"),
    intrinsic(22, InShader(2, ShortFloats), "E .T T T", "spv.fdot spv.distance"),
    intrinsic(22, InShader(1, Ints), "T .T T T T", "spv.sclamp spv.uclamp"),
    intrinsic(22, InShader(1, Ints), "K .T T", "spv.firstbitlow spv.firstbitshigh spv.firstbituhigh"),
    intrinsic(22, InShader(2, Ints), "E .T T T", "spv.sdot spv.udot"),
    intrinsic(22, InShader(1, Words), "i1 .T T", "spv.all spv.any"),
    intrinsic(22, InShader(1, Words), "K .T T", "spv.sign"),
    intrinsic(22, InShader(1, Words), "T .T T", "spv.wave.reduce.sum spv.wave.reduce.max spv.wave.reduce.min"),
    intrinsic(22, InShader(1, Words), "T .T T i32", "spv.wave.readlane"),
];
