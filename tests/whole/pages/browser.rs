//! Headless Chromium, driven through its debugging protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use helixa_core::testing;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: [&str; 8] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1300,900",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];
/// Chromium reads from descriptor 3 and writes to 4. As root it starts only without its sandbox.
const LAUNCHER: &str =
    r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox; exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

pub struct Browser {
    process: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    /// All that it has reported, and nothing has waited for.
    events: Vec<Value>,
    session: Option<Value>,
    calls: u64,
    folder: tempfile::TempDir,
}

fn find_chromium() -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name))).find(|path| path.is_file())
}

impl Browser {
    /// `None` after a visible skip.
    pub fn start() -> Option<Self> {
        Self::with_flags(&["--disable-gpu"])
    }

    pub fn with_webgpu() -> Option<Self> {
        Self::with_flags(&["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"])
    }

    fn with_flags(flags: &[&str]) -> Option<Self> {
        let Some(chromium) = find_chromium() else {
            testing::skip("chromium is not on PATH");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command
            .args(["-c", LAUNCHER])
            .arg(chromium)
            .args(FLAGS)
            .args(flags)
            .arg(format!("--user-data-dir={}", folder.path().display()));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (replies, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            replies
                .split(0)
                .map_while(Result::ok)
                .try_for_each(|bytes| sender.send(serde_json::from_slice(&bytes).unwrap()).ok())
        });
        let commands = process.stdin.take().unwrap();
        let mut browser = Self { process, commands, messages, events: Vec::new(), session: None, calls: 0, folder };
        let downloads =
            json!({ "behavior": "allowAndName", "downloadPath": browser.folder.path(), "eventsEnabled": true });
        browser.call("Browser.setDownloadBehavior", downloads);
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let session =
            browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"].take();
        browser.session = Some(session);
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    fn send(&mut self, method: &str, parameters: Value) -> std::io::Result<()> {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": parameters });
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        write!(self.commands, "{message}\0")
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters).unwrap();
        let id = self.calls;
        let mut reply = self.wait_for(|message| message["id"] == id);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    fn wait_for(&mut self, is_awaited: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(place) = self.events.iter().position(&is_awaited) {
                return self.events.remove(place);
            }
            self.events.push(self.messages.recv_timeout(PATIENCE).expect("Chromium answers"));
        }
    }

    pub fn open(&mut self, page: &Path) {
        self.events.retain(|event| event["method"] != "Page.loadEventFired");
        self.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        self.wait_for(|message| message["method"] == "Page.loadEventFired");
    }

    /// The value of an expression, which may await.
    pub fn eval(&mut self, expression: &str) -> Value {
        let expression = format!("(async () => ({expression}))()");
        let mut reply = self
            .call("Runtime.evaluate", json!({ "expression": expression, "awaitPromise": true, "returnByValue": true }));
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    pub fn number(&mut self, expression: &str) -> f64 {
        self.eval(expression).as_f64().unwrap_or_else(|| panic!("{expression} is no number"))
    }

    /// The text of each element that a selector matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let expression =
            format!("[...document.querySelectorAll({})].map((element) => element.textContent)", json!(selector));
        serde_json::from_value(self.eval(&expression)).unwrap()
    }

    /// Scrolls to an element, and returns its middle.
    pub fn middle_of(&mut self, selector: &str) -> [f64; 2] {
        let element = format!("document.querySelector({})", json!(selector));
        self.eval(&format!("{element}.scrollIntoView({{ block: 'center' }})"));
        let middle =
            format!("((box) => [box.x + box.width / 2, box.y + box.height / 2])({element}.getBoundingClientRect())");
        serde_json::from_value(self.eval(&middle)).unwrap()
    }

    pub fn mouse(&mut self, kind: &str, [x, y]: [f64; 2]) {
        self.call(
            "Input.dispatchMouseEvent",
            json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 }),
        );
    }

    /// From a point to itself, this is a click.
    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        [("mousePressed", from), ("mouseMoved", to), ("mouseReleased", to)]
            .into_iter()
            .for_each(|(kind, at)| self.mouse(kind, at));
    }

    pub fn click(&mut self, selector: &str) {
        let middle = self.middle_of(selector);
        self.drag(middle, middle);
    }

    pub fn scroll(&mut self, [x, y]: [f64; 2], pixels: f64) {
        self.call(
            "Input.dispatchMouseEvent",
            json!({ "type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": pixels }),
        );
    }

    /// Replaces what a field holds.
    pub fn type_into(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.eval("document.activeElement.select()");
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// Clicks a button, and returns the name and the bytes of the file that it saves.
    pub fn download(&mut self, button: &str) -> (String, Vec<u8>) {
        self.click(button);
        let begun = self.wait_for(|message| message["method"] == "Browser.downloadWillBegin")["params"].take();
        let is_done = |message: &Value| {
            message["method"] == "Browser.downloadProgress"
                && message["params"]["guid"] == begun["guid"]
                && message["params"]["state"] == "completed"
        };
        self.wait_for(is_done);
        let [name, file] = ["suggestedFilename", "guid"].map(|key| begun[key].as_str().unwrap().to_owned());
        (name, std::fs::read(self.folder.path().join(file)).unwrap())
    }

    /// Since the last call: script errors, messages of the console, and requests for anything but a page itself.
    pub fn complaints(&mut self) -> Vec<Value> {
        self.eval("0");
        let is_complaint = |event: &Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Page.javascriptDialogOpening" => true,
            "Log.entryAdded" => event["params"]["entry"]["level"] == "error",
            "Network.requestWillBeSent" => {
                let url = event["params"]["request"]["url"].as_str().unwrap_or_default();
                !(url.starts_with("data:") || url.starts_with("file:") && event["params"]["type"] == "Document")
            }
            _ => false,
        };
        self.events.drain(..).filter(is_complaint).collect()
    }

    pub fn assert_quiet(&mut self) {
        assert_eq!(self.complaints(), [] as [Value; 0]);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        // Its own way out also ends its helpers, which write to the folder.
        if self.send("Browser.close", json!({})).is_ok() {
            while self.messages.recv_timeout(Duration::from_secs(5)).is_ok() {}
        }
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
