//! The array in a file that `numpy.save` has written.

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::layout::Scalar;

/// The magic number and a version with the header's length, then the header, which is one line.
const HEADER: &str = r"(?s-u)^\x93NUMPY(?:\x01...|[\x02\x03].....)([^\n]*)\n";
const ELEMENT: &str = r"'descr': '[<|]([biufcV])([0-9]+)'";
const SHAPE: &str = r"'shape': \(([0-9, ]*)\)";

/// The whole content of a buffer.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Array {
    /// NumPy's letter for the kind of its elements, such as `f` or `i`.
    kind: char,
    element_size: usize,
    pub(crate) bytes: Vec<u8>,
}

impl Array {
    /// The error says what is wrong with the file.
    pub(super) fn read(file: &[u8]) -> Result<Self, &'static str> {
        let find = |pattern, text| {
            Regex::new(pattern)
                .expect("the pattern is valid")
                .captures(text)
        };
        let header = find(HEADER, file).ok_or("it is no .npy file; write it with numpy.save")?;
        let (data, header) = (
            &file[header[0].len()..],
            header.get(1).map_or(file, |line| line.as_bytes()),
        );
        let (element, shape) = find(ELEMENT, header).zip(find(SHAPE, header)).ok_or(
            "its elements are not plain little-endian numbers; convert them with astype or view",
        )?;
        if find("'fortran_order': True", header).is_some() {
            return Err(
                "it is stored column by column; save numpy.ascontiguousarray of it, or of its transpose",
            );
        }
        let number = |digits: &[u8]| str::from_utf8(digits).ok()?.trim().parse().ok();
        let element_size = number(&element[2]).unwrap_or(1);
        let lengths = shape[1].split(|byte| *byte == b',').filter_map(number);
        let size = lengths.fold(element_size, usize::saturating_mul);
        Ok(Self {
            kind: element[1][0].into(),
            element_size,
            bytes: data
                .get(..size)
                .ok_or("it is cut short; save it again")?
                .into(),
        })
    }

    /// Says what to change if a load shows that the kernel expects other elements. NumPy's defaults have 64 bits.
    ///
    /// Kernels copy data of any type as integers, and keep structs in bytes, so neither shows anything.
    pub(crate) fn check_load(&self, offset: i64, scalar: Scalar) -> Result<(), String> {
        let splits_elements = offset % 8 != 0 && self.element_size == 8;
        let name = match (self.kind, scalar) {
            ('f', Scalar::Float(_)) if scalar.size() != self.element_size => "float",
            ('f', Scalar::Int(32)) if splits_elements => "float",
            ('i', Scalar::Float(_)) if self.element_size > 2 => "int",
            ('i', Scalar::Int(32)) if splits_elements => "int",
            _ => return Ok(()),
        };
        Err(format!(
            "an --arg holds {name}{}, but the kernel loads {scalar} from it; convert the array with astype, or save view('u1') of it to give just its bytes",
            8 * self.element_size
        ))
    }
}
