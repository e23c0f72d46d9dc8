//! warpsmith rewrites only the files that it made, and copies all others byte for byte.

use crate::sandbox::{MODF_FOLDER, MODF_ID, Sandbox};

/// Files of every kind, many with names like ours.
const MINE: &str = r#"llvm-as-22 original.ll; llvm-as-22 reduced.ll
echo mine | tee reduced.cu pass.ll .notes > run.sh; chmod 750 run.sh; printf '\377\0' > latin
mkdir -p more/empty; echo mine > more/.deep; chmod 550 more; ln -s ../../../secret link; ln -s absent dangling"#;

/// A sandbox whose finding has the files of [`MINE`] too.
fn with_users_files() -> Sandbox {
    let sandbox = Sandbox::with_modf();
    sandbox.write("secret", "secret");
    sandbox.script("mine.sh", &format!("set -e; cd {MODF_FOLDER}\n{MINE}"));
    sandbox.run("./mine.sh").exits(0);
    sandbox
}

/// The name, kind, mode and content of each file in a finding's folder, but for the record and the log.
fn listing(sandbox: &Sandbox, out: &str) -> String {
    let files = "find . -mindepth 1 ! -name finding.json ! -name stderr.txt ! -name issue.md ! -name '*.zip'";
    let list = format!("{files} -printf '%p %y %m %l\\n' -type f -exec cksum {{}} +");
    sandbox.script(
        "list.sh",
        &format!("cd {out}/findings/{MODF_ID} && {list} | sort"),
    );
    sandbox.run("./list.sh").exits(0).stdout
}

#[test]
fn merge_and_report_keep_the_original_and_the_user_s_files_with_or_without_a_list_of_ours() {
    for has_list in [true, false] {
        let (sandbox, name) = (with_users_files(), format!("{MODF_FOLDER}/finding.json"));
        if !has_list {
            let mut record = sandbox.json(&name);
            record.as_object_mut().unwrap().remove("files").unwrap();
            sandbox.write(&name, record.to_string());
        }
        let before = listing(&sandbox, "out");
        assert!(before.contains("./original.ll f") && before.contains("./link l"));
        for (from, to) in [
            ("out", "a"),
            ("out/findings", "b"),
            (MODF_FOLDER, "c"),
            ("a b", "c"),
        ] {
            sandbox
                .warpsmith(&format!("merge {from} --out {to}"))
                .exits(0);
            assert_eq!(listing(&sandbox, to), before, "merge {from}");
        }
        sandbox
            .run(&format!("rm {MODF_FOLDER}/stderr.txt"))
            .exits(0);
        sandbox.warpsmith("report out").exits(0);
        assert_eq!(listing(&sandbox, "out"), before);
        assert!(!sandbox.has("out/.drafts"));
        sandbox.run("chmod -R u+w .").exits(0);
    }
}

#[test]
fn a_file_of_the_user_s_makes_room_for_ours_and_a_damaged_record_is_kept() {
    let sandbox = with_users_files();
    sandbox.write(&format!("{MODF_FOLDER}/finding.json"), "<<<<<<< HEAD");
    sandbox.write(&format!("{MODF_FOLDER}/reduced.ll"), "");
    sandbox.triage("modf.ll --target nvptx").exits(0);
    assert_eq!(
        sandbox.read(&format!("{MODF_FOLDER}/finding.json.damaged")),
        "<<<<<<< HEAD"
    );
    assert_eq!(sandbox.read(&format!("{MODF_FOLDER}/more/.deep")), "mine\n");

    sandbox.triage("modf.cu --target nvptx").exits(0);
    assert!(
        sandbox
            .read(&format!("{MODF_FOLDER}/reduced.cu"))
            .contains("modf")
    );
    assert_eq!(versions(&sandbox, MODF_FOLDER, "reduced.cu."), ["mine\n"]);
    sandbox.run("chmod -R u+w .").exits(0);
}

/// The contents of the files in `place` whose names start with `start`.
fn versions(sandbox: &Sandbox, place: &str, start: &str) -> Vec<String> {
    let names = sandbox.list(place).into_iter();
    let read = |name| sandbox.read(&format!("{place}/{name}"));
    names
        .filter(|name| name.starts_with(start))
        .map(read)
        .collect()
}

#[test]
fn merging_keeps_everybody_s_notes_and_writes_through_no_link() {
    let sandbox = Sandbox::with_modf();
    sandbox.run("cp -R out other").exits(0);
    sandbox
        .run(&format!("ln -s ../../../elsewhere {MODF_FOLDER}/more"))
        .exits(0);
    sandbox.run("mkdir elsewhere").exits(0);
    sandbox.write(&format!("{MODF_FOLDER}/notes.txt"), "mine");
    for name in ["notes.txt", "more/file"] {
        sandbox.write(&format!("other/findings/{MODF_ID}/{name}"), "theirs");
    }
    for _ in 0..2 {
        sandbox.warpsmith("merge out other --out both").exits(0);
    }
    let mut notes = versions(&sandbox, &format!("both/findings/{MODF_ID}"), "notes.txt");
    notes.sort();
    assert_eq!(notes, ["mine", "theirs"]);
    assert_eq!(sandbox.list("elsewhere"), [""; 0]);
}
