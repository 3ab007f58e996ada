//go:build integration && unix

package cli_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A browser is one tab of headless Chromium, driven through its DevTools pipe.
type browser struct {
	t        *testing.T
	to, from *os.File
	replies  *bufio.Reader
	session  string
	calls    int
	// events holds what the tab has told since it last opened a page.
	events []message
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

type object = map[string]any

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newBrowser(t *testing.T) *browser {
	cmd := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it does not start as root otherwise
	}
	in, to, inErr := os.Pipe()
	from, out, outErr := os.Pipe()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{in, out}, &syscall.SysProcAttr{Setpgid: true}
	if err := cmp.Or(inErr, outErr, cmd.Start(), in.Close(), out.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_, _, _ = cmd.Wait(), to.Close(), from.Close()
	})
	b := &browser{t: t, to: to, from: from, replies: bufio.NewReader(from)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log"} {
		b.call(domain+".enable", object{}, nil)
	}
	return b
}

func (b *browser) receive() (m message) {
	_ = b.from.SetReadDeadline(time.Now().Add(2 * time.Minute))
	text := must(b.replies.ReadBytes(0))
	if err := json.Unmarshal(text[:len(text)-1], &m); err != nil || m.Error != nil {
		b.t.Fatalf("Chromium said %s (%v)", text, err)
	}
	if m.Method != "" {
		b.events = append(b.events, m)
	}
	return m
}

func (b *browser) call(method string, params object, result any) {
	b.calls++
	request := object{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	must(b.to.Write(append(must(json.Marshal(request)), 0)))
	m := b.receive()
	for m.ID != b.calls {
		m = b.receive()
	}
	if result != nil {
		if err := json.Unmarshal(m.Result, result); err != nil {
			b.t.Fatal(err)
		}
	}
}

func (b *browser) told(method string) (params []string) {
	for _, m := range b.events {
		if m.Method == method {
			params = append(params, string(m.Params))
		}
	}
	return params
}

func (b *browser) open(path string) {
	b.events = nil
	b.call("Page.navigate", object{"url": "file://" + path}, nil)
	for len(b.told("Page.loadEventFired")) == 0 || !strings.HasSuffix(b.eval("location.href"), path) {
		b.receive()
	}
}

func (b *browser) emulate(width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 200, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

// eval returns the value of a JavaScript expression, as text.
func (b *browser) eval(expression string) string {
	var reply struct {
		Result struct{ Value, Description string }
	}
	b.call("Runtime.evaluate", object{"expression": "String(" + expression + ")"}, &reply)
	if reply.Result.Description != "" {
		b.t.Fatalf("%s: %s", expression, reply.Result.Description)
	}
	return reply.Result.Value
}

// photograph saves the whole page as a PNG file.
func (b *browser) photograph(path string) {
	var metrics struct{ CSSContentSize object }
	b.call("Page.getLayoutMetrics", object{}, &metrics)
	metrics.CSSContentSize["scale"] = 1
	var picture struct{ Data []byte }
	b.call("Page.captureScreenshot", object{"captureBeyondViewport": true, "clip": metrics.CSSContentSize}, &picture)
	if err := os.WriteFile(path, picture.Data, 0o666); err != nil {
		b.t.Fatal(err)
	}
}
