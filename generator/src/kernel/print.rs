//! Wraps a kernel's statements in the entry point of its language.

use warpsmith_ir::Language;

use super::builder::{Draft, INDENT};
use super::dialect::{Dialect, GROUP_SIZE};

const LONGEST_PARAMETER_LINE: usize = 80;

/// Whole lines, each `depth` levels deep.
pub(super) fn indented(depth: usize, lines: &[String]) -> String {
    lines
        .iter()
        .flat_map(|line| [INDENT.repeat(depth), format!("{line}\n")])
        .collect()
}

fn parameter_list(params: &[String]) -> String {
    match params.join(", ") {
        line if line.len() <= LONGEST_PARAMETER_LINE => line,
        _ => format!("\n    {}", params.join(",\n    ")),
    }
}

pub(super) fn kernel(language: Language, id: u64, draft: &Draft) -> String {
    let dialect = Dialect::of(language);
    let definitions = indented(0, &draft.definitions);
    let index = format!("unsigned long i = {};", dialect.global_id);
    let body = [&[index][..], &draft.function.lines].concat();

    if language == Language::OpenMp {
        // What a team declares outside its parallel region, its threads share.
        let params = parameter_list(&draft.params);
        let (locals, body) = (indented(2, &draft.local_arrays), indented(3, &body));
        return format!(
            "
#pragma omp declare target
{definitions}#pragma omp end declare target
void k{id}_kernel({params}) {{
#pragma omp target teams thread_limit({GROUP_SIZE})
  {{
{locals}#pragma omp parallel num_threads({GROUP_SIZE})
    {{
{body}    }}
  }}
}}
"
        );
    }
    if language != Language::Sycl {
        let (qualifiers, params) = (dialect.kernel, parameter_list(&draft.params));
        let (locals, body) = (indented(1, &draft.local_arrays), indented(1, &body));
        return format!(
            "\n{definitions}{qualifiers}void k{id}_kernel({params}) {{\n{locals}{body}}}\n"
        );
    }
    let launch = ["sycl::queue &q", "unsigned long size"].map(str::to_owned);
    let params = parameter_list(&[&launch[..], &draft.params].concat());
    let (locals, body) = (indented(2, &draft.local_arrays), indented(3, &body));
    format!(
        "
{definitions}void k{id}_submit({params}) {{
  q.submit([&](sycl::handler &cgh) {{
{locals}    cgh.parallel_for<class k{id}_kernel>(sycl::nd_range<1>(size, {GROUP_SIZE}), [=](sycl::nd_item<1> item) {{
{body}    }});
  }});
}}
"
    )
}
