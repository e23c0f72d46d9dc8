//! Which lane of a wave a shuffle reads. An intrinsic and its instruction use the same function.

/// How many lanes a row of AMDGCN has.
const ROW: u32 = 16;

/// A mode of PTX's `shfl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Shuffle {
    Up,
    Down,
    Bfly,
    Idx,
}

impl Shuffle {
    /// The source lane, unless it lies outside the lane's segment. `bounds` packs a clamp and a segment mask.
    pub(crate) fn source(self, lane: u32, operand: u32, bounds: u32) -> Option<u32> {
        let (operand, clamp, segment) = (operand % 32, bounds % 32, (bounds >> 8) % 32);
        let limit = lane & segment | clamp & !segment;
        let source = match self {
            Self::Up => return lane.checked_sub(operand).filter(|source| *source >= limit),
            Self::Down => lane + operand,
            Self::Bfly => lane ^ operand,
            Self::Idx => lane & segment | operand & !segment,
        };
        (source <= limit).then_some(source)
    }
}

/// AMDGCN's data-parallel primitives, which route the first operand of an instruction between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dpp {
    pub(crate) route: Route,
    /// Which rows, and which banks of four lanes in each row, are written.
    pub(crate) row_mask: u32,
    pub(crate) bank_mask: u32,
    /// Whether a lane without a source reads zero. Otherwise it is not written.
    pub(crate) reads_zero: bool,
}

/// Where each lane's operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Two bits for each lane of a group of four.
    Quad(u32),
    /// Three bits for each lane of a group of eight.
    Eight(u32),
    /// From this many lanes higher in the row, or lower if negative.
    RowShift(i32),
    RowRotate(i32),
    WaveShift(i32),
    WaveRotate(i32),
    /// From the lane whose number differs in these bits.
    Xor(u32),
    /// From this lane of the own row.
    Share(u32),
    /// From the last lane of the row before.
    Broadcast15,
    /// From lane 31, for the upper half of the wave.
    Broadcast31,
}

impl Route {
    /// The route that a `dpp_ctrl` encodes.
    pub(crate) fn of_control(control: u32) -> Option<Self> {
        let count = (control % ROW) as i32;
        Some(match control {
            0..=0xff => Self::Quad(control),
            0x101..=0x10f => Self::RowShift(count),
            0x111..=0x11f => Self::RowShift(-count),
            0x121..=0x12f => Self::RowRotate(-count),
            0x130 => Self::WaveShift(1),
            0x134 => Self::WaveRotate(1),
            0x138 => Self::WaveShift(-1),
            0x13c => Self::WaveRotate(-1),
            0x140 => Self::Xor(15),
            0x141 => Self::Xor(7),
            0x142 => Self::Broadcast15,
            0x143 => Self::Broadcast31,
            0x150..=0x15f => Self::Share(control % ROW),
            0x160..=0x16f => Self::Xor(control % ROW),
            _ => return None,
        })
    }

    pub(crate) fn source(self, lane: u32) -> Option<u32> {
        let moved = |distance: i32, width: u32| {
            let within = (lane % width).checked_add_signed(distance)?;
            (within < width).then_some(lane - lane % width + within)
        };
        let rotated = |distance: i32, width: u32| {
            lane - lane % width + lane.wrapping_add_signed(distance) % width
        };
        match self {
            Self::Quad(selectors) => Some(lane & !3 | selectors >> (lane % 4 * 2) & 3),
            Self::Eight(selectors) => Some(lane & !7 | selectors >> (lane % 8 * 3) & 7),
            Self::RowShift(distance) => moved(distance, ROW),
            Self::RowRotate(distance) => Some(rotated(distance, ROW)),
            Self::WaveShift(distance) => moved(distance, 64),
            Self::WaveRotate(distance) => Some(rotated(distance, 64)),
            Self::Xor(mask) => Some(lane ^ mask),
            Self::Share(source) => Some(lane - lane % ROW + source),
            Self::Broadcast15 => (lane - lane % ROW).checked_sub(1),
            Self::Broadcast31 => (lane >= 32).then_some(31),
        }
    }
}

/// What a lane's operand is under DPP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routed {
    From(u32),
    Zero,
    /// The lane keeps its old result.
    Unwritten,
}

impl Dpp {
    /// A route that writes every lane.
    pub(crate) fn everywhere(route: Route) -> Self {
        Self {
            route,
            row_mask: 0xf,
            bank_mask: 0xf,
            reads_zero: true,
        }
    }

    pub(crate) fn writes(self, lane: u32) -> bool {
        self.row_mask >> (lane / ROW) & self.bank_mask >> (lane % ROW / 4) & 1 == 1
    }

    /// `readable` is the mask of lanes that may be a source.
    pub(crate) fn route(self, lane: u32, readable: u64) -> Routed {
        match self.route.source(lane) {
            _ if !self.writes(lane) => Routed::Unwritten,
            Some(source) if readable >> source & 1 == 1 => Routed::From(source),
            _ if self.reads_zero => Routed::Zero,
            _ => Routed::Unwritten,
        }
    }
}

/// The source lane of `v_permlane16` or, if it `crosses` to the neighbouring row, of `v_permlanex16`.
pub(crate) fn permuted_in_rows(lane: u32, selectors: u64, crosses: bool) -> u32 {
    let row = (lane - lane % ROW) ^ if crosses { ROW } else { 0 };
    row + (selectors >> (lane % ROW * 4)) as u32 % ROW
}

/// The source lane of `ds_swizzle`. `None` for its rotating and FFT modes, which have no model.
pub(crate) fn swizzled(lane: u32, pattern: u32) -> Option<u32> {
    let [and, or, xor] = [0, 5, 10].map(|shift| (pattern >> shift) % 32);
    match pattern {
        ..0x8000 => Some(lane & 32 | (lane & and | or) ^ xor),
        0x8000..0xc000 => Route::Quad(pattern & 0xff).source(lane),
        _ => None,
    }
}
