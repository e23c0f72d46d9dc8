//! Takes the elements out of a file that `numpy.save` has written. The kernel gives them their type.

use regex::bytes::Regex;

/// The magic number and a version with the header's length, then the header, which is one line.
const HEADER: &str = r"(?s-u)^\x93NUMPY(?:\x01...|[\x02\x03].....)([^\n]*)\n";
const ELEMENT: &str = r"'descr': '[<|][biufcV]([0-9]+)'";
const SHAPE: &str = r"'shape': \(([0-9, ]*)\)";

/// The bytes of all elements, or what is wrong with the file.
pub(super) fn elements(file: &[u8]) -> Result<&[u8], &'static str> {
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
    let factors = std::iter::once(&element[1]).chain(shape[1].split(|byte| *byte == b','));
    let size = factors
        .filter_map(|digits| str::from_utf8(digits).ok()?.trim().parse().ok())
        .fold(1, usize::saturating_mul);
    data.get(..size).ok_or("it is cut short; save it again")
}
