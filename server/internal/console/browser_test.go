package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
	"github.com/gymd-dev/gymd/server"
)

// prefix is where the tests mount the server, as a proxy might.
const prefix = "/some/prefix"

// A wait for the page lasts for patience at most, and looks again after each pause.
const (
	patience = 30 * time.Second
	pause    = 10 * time.Millisecond
)

// serve returns the base URL of a new server.
func serve(t *testing.T, config server.Config, kinds ...*envcore.Kind) (string, *server.Server) {
	config.Logger = slog.New(slog.DiscardHandler)
	s, err := server.New(config, kinds...)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, s))
	ts := httptest.NewServer(mux)
	t.Cleanup(func() {
		assert.NoError(t, s.Close())
		ts.Close()
	})
	return ts.URL + prefix, s
}

// All tests take turns in one tab of one Chromium, which the first starts. A new tab costs more than most tests do.
var chromium struct {
	sync.Once
	ctx  context.Context
	stop func()
	err  error
	user atomic.Pointer[tab]
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func browser(t *testing.T) context.Context {
	path := peer.Find(t, "GYMD_CHROMIUM", "Chromium or Chrome")
	chromium.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			chromedp.Flag("disable-features", "BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup"))
		allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, stop := chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
			if b := chromium.user.Load(); b != nil {
				b.observe(event)
			}
		}))
		chromium.ctx = ctx
		_, chromium.err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: manualDeadlines})
		chromium.stop = func() {
			_ = chromedp.Cancel(ctx) // the allocator kills what is left
			stop()
			stopAllocator()
		}
	})
	require.NoError(t, chromium.err)
	return chromium.ctx
}

// A tab fails its test if the page logs an error, or asks for anything outside its server.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu        sync.Mutex
	urls      []string
	problems  []string
	tolerated string // part of the one error that the test provokes
}

// manualDeadlines keeps the page from taking a slow machine for a hung server. Its requests time out only when a test calls timeOut.
const manualDeadlines = `{
	const waiting = [];
	AbortSignal.timeout = () => waiting[waiting.push(new AbortController()) - 1].signal;
	window.timeOut = () => waiting.splice(0).forEach((request) => request.abort());
}`

func open(t *testing.T, base, path string) *tab {
	ctx, cancel := context.WithTimeout(browser(t), 5*time.Minute)
	b := &tab{t: t, ctx: ctx}
	chromium.user.Store(b)
	t.Cleanup(func() {
		defer cancel()
		chromium.user.Store(nil)
		evaluate[bool](b, `addEventListener("pagehide", () => sessionStorage.clear()), true`) // a later server may get the same port
		b.do(chromedp.Navigate("about:blank"))
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, slices.DeleteFunc(b.problems, func(p string) bool { return b.tolerated != "" && strings.Contains(p, b.tolerated) }))
		assert.NotEmpty(t, b.urls)
		for _, url := range b.urls {
			assert.True(t, strings.HasPrefix(strings.Replace(url, "ws://", "http://", 1), base+"/") || strings.HasPrefix(url, "data:image/"), url)
		}
	})
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(base+path))
	return b
}

func (b *tab) observe(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.urls = append(b.urls, e.Request.URL)
	case *network.EventWebSocketCreated:
		b.urls = append(b.urls, e.URL)
	case *runtime.EventExceptionThrown:
		b.problems = append(b.problems, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		b.problems = append(b.problems, "console."+string(e.Type))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			b.problems = append(b.problems, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script(format, args...)))
	require.NoError(b.t, err)
	return value
}

// script fills JavaScript with values.
func script(format string, args ...any) string {
	literals := make([]any, len(args))
	for i, arg := range args {
		literals[i], _ = json.Marshal(arg)
	}
	return fmt.Sprintf(format, literals...)
}

func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !evaluate[bool](b, "Boolean("+format+")", args...); time.Sleep(pause) {
		if time.Now().After(deadline) {
			require.FailNow(b.t, "never true: "+script(format, args...), evaluate[string](b, "document.body.innerText"))
		}
	}
}

// see waits until an element shows text, with any run of white space read as one space.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll(%s)].some((e) => e.checkVisibility() && e.innerText.replace(/\s+/g, " ").includes(%s))`, selector, text)
}

func (b *tab) count(selector string) int {
	return evaluate[int](b, `document.querySelectorAll(%s).length`, selector)
}

// click presses the mouse in the middle of an element, so it never reaches one that is covered.
// The page may move as more of it loads. A click that misses is kept from the page, and made again.
func (b *tab) click(selector string) {
	b.t.Helper()
	for range 10 {
		b.see(selector, "")
		at := evaluate[[2]float64](b, `{
			const selector = %s, e = document.querySelector(selector);
			window.missed = true;
			addEventListener("click", (event) => {
				missed = !event.target.closest(selector) && !event.target.closest("label")?.control?.matches(selector);
				if (missed) event.preventDefault(), event.stopPropagation();
			}, {capture: true, once: true});
			e.scrollIntoView({block: "center"});
			const r = e.getBoundingClientRect();
			[r.x + r.width / 2, r.y + r.height / 2]
		}`, selector)
		b.do(chromedp.MouseClickXY(at[0], at[1]))
		if !evaluate[bool](b, `missed`) {
			return
		}
	}
	require.FailNow(b.t, "no click reaches "+selector)
}

// press sends keys to whatever has the focus.
func (b *tab) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// enter replaces the text of a field, as pasting does. A return at its end is pressed as a key.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.focus(selector)
	text, submits := strings.CutSuffix(text, "\r")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err)
	if submits {
		b.press(kb.Enter)
	}
}

// pick chooses the option of a list that starts with text. It types nothing, since a list reads keys by the time between them.
func (b *tab) pick(selector, text string) {
	b.t.Helper()
	b.focus(selector)
	evaluate[bool](b, `{
		const list = document.activeElement;
		list.value = [...list.options].find((option) => option.text.startsWith(%s)).value;
		["input", "change"].every((type) => list.dispatchEvent(new Event(type, {bubbles: true})))
	}`, text)
}

func (b *tab) focus(selector string) {
	b.t.Helper()
	b.see(selector, "")
	evaluate[bool](b, `{ const e = document.querySelector(%s); e.focus(); e.select?.(); true }`, selector)
}

// start begins an episode, and waits until the console has moved the focus to where one plays.
func (b *tab) start(seed string) {
	b.t.Helper()
	b.enter("[name=seed]", seed+"\r")
	b.see("#steps", "reset with seed "+seed)
	b.until(`document.activeElement.closest(".board, #action")`)
}
