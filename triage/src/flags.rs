//! Makes a command shorter.

use warpsmith_driver::Command;
use warpsmith_reducer::reduce_list;

use crate::Reducing;
use crate::input::flag_groups;

/// Flags that say which machine is meant or what to make. A report should have them even if they do not matter.
#[rustfmt::skip]
const ESSENTIAL: &[&str] = &[
    "-mtriple", "-mcpu", "-mattr", "-march", "-triple", "-target", "--target", "--offload", "--cuda-", "-x", "-cc1",
    "-S", "-emit-", "-nocuda", "-nogpu", "-fsycl", "-fcuda-is-device", "-opaque-pointers", "-std=", "-cl-std", "{",
];

impl Reducing<'_> {
    /// `command` without the flags that `text` fails without.
    pub(crate) fn fewest_flags(&self, command: &Command, text: &str) -> Command {
        let groups = flag_groups(&command.args);
        let is_essential = |group: &[String]| {
            let flag = group
                .iter()
                .find(|word| *word != "-Xclang")
                .map_or("", String::as_str);
            flag == "-c"
                || flag.starts_with("+ptx")
                || ESSENTIAL.iter().any(|start| flag.starts_with(start))
        };
        let optional: Vec<usize> = (0..groups.len())
            .filter(|&at| !is_essential(groups[at]))
            .collect();
        let with = |kept: &[usize]| {
            let groups = groups
                .iter()
                .enumerate()
                .filter(|(at, _)| !optional.contains(at) || kept.contains(at));
            command.with_args(
                groups
                    .flat_map(|(_, group)| group.iter().cloned())
                    .collect(),
            )
        };
        with(&reduce_list(&optional, |kept| {
            self.holds(&with(kept), text)
        }))
    }
}
