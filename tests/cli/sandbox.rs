//! A folder to run warpsmith in, with a copy of `tests/data`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use warpsmith_driver::{Limits, Runner, Toolchains};

const WARPSMITH: &str = env!("CARGO_BIN_EXE_warpsmith");

/// What every crash on `llvm.modf.f32` reduces to.
pub(crate) const MODF: &str = "\
declare { float, float } @llvm.modf.f32(float)

define { float, float } @f(float %a) {
  %r = call { float, float } @llvm.modf.f32(float %a)
  ret { float, float } %r
}
";
/// A finding returns one member, since returning a struct has bugs of its own.
pub(crate) const MODF_FINDING: &str = "\
declare { float, float } @llvm.modf.f32(float)

define float @f(float %a) {
  %x = call { float, float } @llvm.modf.f32(float %a)
  %r = extractvalue { float, float } %x, 0
  ret float %r
}
";
pub(crate) const MODF_TITLE: &str = "Cannot select fmodf for f32";
/// Its ID on NVPTX and on AMDGCN. Users keep IDs in their known lists, so these must never change.
pub(crate) const MODF_ID: &str = "bbace4711ab2";
pub(crate) const MODF_AMDGCN_ID: &str = "6dd45560a20d";

/// Keeps a campaign to the operations of its focus. Larger functions meet real bugs in their control flow and types.
pub(crate) const FOCUS_ALONE: &str = "--find crashes --tune fewest_instructions=1000";

/// Ends a campaign once it has compiled a batch or two and reduced the first failure with each message, however busy
/// the machine.
pub(crate) const BRIEFLY: &str = "--time 10m --tune most_functions=30 \
    --tune variant_share=0 --tune slow_share=0 --tune longest_comparison=0";
/// What [`Sandbox::plant_bug`] makes a compiler say.
pub(crate) const PLANTED: &str = "the planted bug";
pub(crate) const MODF_FOLDER: &str = "out/findings/bbace4711ab2";

/// Whether a folder of the PATH has an llc, but none of those that `scripts/test` provides.
fn has_only_other_llvm(folder: &Path) -> bool {
    let usual = ["llc-14", "llc-19", "llc-22"];
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    !usual.iter().any(|llc| folder.join(llc).exists())
        && entries.any(|entry| entry.file_name().to_string_lossy().starts_with("llc-"))
}

/// A data folder whose only toolchain is the Triton that `scripts/test` has added to the user's.
static USUAL_HOME: LazyLock<PathBuf> = LazyLock::new(|| {
    let triton = Toolchains::new(&Runner::new(Limits::default()).unwrap())
        .resolve("triton-3.1.0")
        .unwrap();
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("home");
    let link = home.join("toolchains/triton-3.1.0");
    if !link.exists() {
        fs::create_dir_all(home.join("toolchains")).unwrap();
        symlink(triton.location(), link).unwrap();
    }
    home
});

pub(crate) struct Sandbox {
    folder: TempDir,
    temporary: TempDir,
    has_every_toolchain: bool,
}

impl Sandbox {
    /// It hides the toolchains that the user has added, since warpsmith would compare each finding on all of them.
    pub(crate) fn new() -> Self {
        let sandbox = Self {
            has_every_toolchain: false,
            folder: TempDir::new().unwrap(),
            temporary: TempDir::new().unwrap(),
        };
        for file in Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/data")
            .read_dir()
            .unwrap()
            .flatten()
        {
            fs::copy(file.path(), sandbox.folder.path().join(file.file_name())).unwrap();
        }
        sandbox
    }

    /// A sandbox for a test that needs what `scripts/test --full` installs.
    pub(crate) fn with_every_toolchain() -> Self {
        Self {
            has_every_toolchain: true,
            ..Self::new()
        }
    }

    /// A sandbox whose `out` has the finding on `llvm.modf` for NVPTX. All tests share one triage for that.
    pub(crate) fn with_modf() -> Self {
        static OUT: OnceLock<Vec<u8>> = OnceLock::new();
        Self::with_findings(&OUT, "nvptx")
    }

    /// The same with the finding for AMDGCN too.
    pub(crate) fn with_modf_twice() -> Self {
        static OUT: OnceLock<Vec<u8>> = OnceLock::new();
        Self::with_findings(&OUT, "nvptx,amdgcn")
    }

    fn with_findings(archive: &OnceLock<Vec<u8>>, targets: &str) -> Self {
        let sandbox = Self::new();
        let triage = || {
            sandbox
                .triage(&format!("modf.ll --target {targets}"))
                .exits(0);
            sandbox.command("tar c out").output().unwrap().stdout
        };
        sandbox.write("out.tar", archive.get_or_init(triage));
        sandbox.run("tar xf out.tar").exits(0);
        sandbox
    }

    /// The folder of the first finding in `out`.
    pub(crate) fn first_finding(&self) -> String {
        format!("out/findings/{}", self.list("out/findings")[0])
    }

    /// Writes the llc or opt `path`, which is that of LLVM 22 but for aborting when `condition` holds for its `$input`.
    pub(crate) fn plant_bug(&self, path: &str, condition: &str) {
        let find_input = "for arg; do case $arg in *.ll) input=$arg ;; esac; done";
        let abort = format!("echo 'LLVM ERROR: {PLANTED}' >&2; exit 134");
        let fault = format!(r#"if [ -n "$input" ] && {condition}; then {abort}; fi"#);
        let (_, tool) = path.rsplit_once('/').unwrap();
        self.script(
            path,
            &format!("{find_input}\n{fault}\nexec {tool}-22 \"$@\""),
        );
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    #[track_caller]
    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names in a folder, in order.
    pub(crate) fn list(&self, name: &str) -> Vec<String> {
        let entries = self.path(name).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .map(|entry| entry.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn script(&self, name: &str, body: &str) {
        // A file that this process had open for writing while another test forked could not be run.
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.run(&format!("cp script.txt {name}")).exits(0);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Writes `./fake/llc`, which is llc 22 but for doing `fault` first when its input uses `llvm.modf`.
    pub(crate) fn fake_llc(&self, fault: &str) {
        self.fake_llc_on("call.*llvm.modf", fault);
    }

    /// The same for an input that matches grep's `pattern`.
    pub(crate) fn fake_llc_on(&self, pattern: &str, fault: &str) {
        let matches = format!(r#"[ -f "$arg" ] && grep -q '{pattern}' "$arg""#);
        self.script(
            "fake/llc",
            &format!("for arg; do if {matches}; then\n{fault}\nfi; done\nexec llc-22 \"$@\""),
        );
    }

    /// A command line, split as a shell would split it. The warpsmith under test comes first on its PATH.
    pub(crate) fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(&words[0]);
        let mut path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
        if !self.has_every_toolchain {
            path.retain(|folder| !has_only_other_llvm(folder));
            command.env("WARPSMITH_HOME", &*USUAL_HOME);
        }
        path.insert(0, Path::new(WARPSMITH).parent().unwrap().to_owned());
        command
            .args(&words[1..])
            .current_dir(&self.folder)
            .env("PATH", env::join_paths(path).unwrap())
            .env("TMPDIR", self.temporary.path())
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .env_remove("CLICOLOR_FORCE")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    pub(crate) fn warpsmith(&self, args: &str) -> Ran {
        self.run(&format!("warpsmith {args}"))
    }

    /// Triages on llc 22 alone, into `out`.
    pub(crate) fn triage(&self, args: &str) -> Ran {
        self.warpsmith(&format!(
            "triage --toolchain 22 --no-compare --out out --json {args}"
        ))
    }

    pub(crate) fn start(&self, args: &str) -> Running {
        // A shell starts its background jobs with SIGINT ignored, and warpsmith would keep to that.
        let line = format!("env --default-signal warpsmith {args}");
        Running(Some(self.command(&line).spawn().unwrap()))
    }

    /// Runs a `command` of a finding's record in the finding's folder.
    pub(crate) fn replay(&self, finding: &str, command: &Value) -> Ran {
        let line = shlex::try_join(texts(command)).unwrap();
        Ran::of(self.command(&line).current_dir(self.path(finding)))
    }

    /// Waits until no temporary file and no process of this sandbox is left.
    #[track_caller]
    pub(crate) fn is_left_clean(&self) {
        let mark = format!("TMPDIR={}", self.temporary.path().display());
        let is_ours = |process: fs::DirEntry| {
            fs::read(process.path().join("environ"))
                .is_ok_and(|environment| String::from_utf8_lossy(&environment).contains(&mark))
        };
        wait_until("no process is left", || {
            !fs::read_dir("/proc").unwrap().flatten().any(is_ours)
        });
        assert_eq!(
            self.temporary.path().read_dir().unwrap().count(),
            0,
            "temporary files are left"
        );
    }
}

/// A warpsmith in the background. It ends with its test.
pub(crate) struct Running(Option<Child>);

impl Running {
    pub(crate) fn signal(mut self, signal: Signal) -> Ran {
        let child = self.0.take().unwrap();
        kill_process(Pid::from_child(&child), signal).unwrap();
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self
            .0
            .as_mut()
            .map(|child| child.kill().and_then(|()| child.wait()));
    }
}

/// A command that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn of(command: &mut Command) -> Self {
        match command.output() {
            Ok(output) => output.into(),
            Err(error) => panic!(
                "cannot run {:?}: {error}; scripts/test installs it",
                command.get_program()
            ),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// It exits with 2, and prints nothing but this one line and reports of progress.
    #[track_caller]
    pub(crate) fn refuses_with(self, message: &str) {
        let ran = self.exits(2);
        assert_eq!(ran.messages(), [format!("error: {message}")]);
        assert_eq!(ran.stdout, "");
    }

    /// Standard error, without the reports of progress that a slow machine adds.
    pub(crate) fn messages(&self) -> Vec<&str> {
        self.stderr
            .lines()
            .filter(|line| !line.starts_with('['))
            .collect()
    }

    /// What it printed, having exited with 0.
    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.exits(0).stdout).unwrap()
    }
}

#[track_caller]
pub(crate) fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|text| text.as_str().unwrap())
        .collect()
}

/// One field of each item of a list.
#[track_caller]
pub(crate) fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().unwrap())
        .collect()
}

/// The findings of a `summary.json`, in order of their IDs.
pub(crate) fn members(summary: &Value) -> Value {
    let families = summary["families"].as_array().unwrap().iter();
    let mut members: Vec<_> = families
        .flat_map(|family| family["members"].as_array().unwrap().clone())
        .collect();
    members.sort_by_key(|member| member["id"].to_string());
    members.into()
}

#[track_caller]
pub(crate) fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let given_up = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < given_up, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
