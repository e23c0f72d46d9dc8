//! Chromium, driven through its DevTools protocol, and a static server that lists no folders.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The protocol runs over descriptors 3 and 4. The browser resolves no name, so it reaches only our server.
const CHROMIUM: &str = r#"exec timeout 300 chromium --headless --no-sandbox --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --remote-debugging-pipe --user-data-dir="$0" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
const PATIENCE: Duration = Duration::from_secs(30);

/// Serves the files under `root` until the tests end, and returns its address.
pub(crate) fn serve(root: &Path) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, root) = (listener.local_addr().unwrap(), root.to_owned());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let root = root.clone();
            thread::spawn(move || answer(&root, &client));
        }
    });
    format!("http://{address}")
}

fn answer(root: &Path, mut client: &TcpStream) -> io::Result<()> {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = request.first().and_then(|line| line.split(' ').nth(1));
    let path = path.unwrap_or_default().trim_start_matches('/');
    let (status, body) = match fs::read(root.join(path)) {
        Ok(body) => ("200 OK", body),
        Err(_) => ("404 Not Found", Vec::new()),
    };
    let kind = if path.ends_with(".html") {
        "html"
    } else {
        "plain"
    };
    write!(
        client,
        "HTTP/1.0 {status}\r\nContent-Type: text/{kind}\r\n\r\n"
    )?;
    client.write_all(&body)
}

pub(crate) struct Browser {
    process: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Option<String>,
    calls: u64,
    _profile: TempDir,
}

impl Browser {
    pub(crate) fn new(width: u32) -> Self {
        let profile = TempDir::new().unwrap();
        let mut process = Command::new("sh")
            .args(["-c", CHROMIUM])
            .arg(profile.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut browser = Self {
            requests: process.stdin.take().unwrap(),
            replies: BufReader::new(process.stdout.take().unwrap()),
            process,
            session: None,
            calls: 0,
            _profile: profile,
        };
        let clipboard = ["clipboardReadWrite", "clipboardSanitizedWrite"];
        browser.call(
            "Browser.grantPermissions",
            json!({ "permissions": clipboard }),
        );
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let tab = json!({ "targetId": tab["targetId"], "flatten": true });
        let attached = browser.call("Target.attachToTarget", tab);
        browser.session = attached["sessionId"].as_str().map(str::to_owned);
        let screen =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({ "enabled": true }),
        );
        browser
    }

    /// The result of a command, which is null if it failed.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = json!(session);
        }
        let gone = "Chromium has ended; scripts/test --full installs it";
        write!(self.requests, "{request}\0").expect(gone);
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            message.pop().expect(gone);
            let mut reply: Value = serde_json::from_slice(&message).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].take();
            }
        }
    }

    /// Loads a report as a new document, and waits for its lists.
    pub(crate) fn open(&mut self, url: &str) {
        self.leave();
        self.call("Page.navigate", json!({ "url": url }));
        self.until("Promise.all([listsReady, ready]).then(() => true)");
    }

    pub(crate) fn leave(&mut self) {
        self.call("Page.navigate", json!({ "url": "about:blank" }));
        self.until("location.href === 'about:blank'");
    }

    /// The value of a JavaScript expression, which is null if it throws.
    pub(crate) fn value(&mut self, expression: &str) -> Value {
        let params =
            json!({ "expression": expression, "awaitPromise": true, "returnByValue": true });
        self.call("Runtime.evaluate", params)["result"]["value"].clone()
    }

    /// Waits until an expression is true.
    #[track_caller]
    pub(crate) fn until(&mut self, condition: &str) {
        let started = Instant::now();
        while self.value(condition) != true {
            assert!(started.elapsed() < PATIENCE, "never true: {condition}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Presses a letter's key, `Enter` or `Tab`.
    pub(crate) fn press(&mut self, key: &str) {
        let (text, code) = match key {
            "Enter" => ("\r", 13),
            "Tab" => ("", 9),
            letter => (letter, 0),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Puts `text` in the place of what the search holds.
    pub(crate) fn search(&mut self, text: &str) {
        self.value("filters.elements.words.focus(), filters.elements.words.select()");
        self.call("Input.insertText", json!({ "text": text }));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let close = json!({ "id": 0, "method": "Browser.close" });
        let _ = write!(self.requests, "{close}\0");
        let _ = self.process.wait();
    }
}
