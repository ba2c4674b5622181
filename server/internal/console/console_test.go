package console_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/client"
	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envcore/sandbox"
	"github.com/gymd-dev/gymd/envs/catch"
	"github.com/gymd-dev/gymd/envs/connect4"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/envs/game2048"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/envs/wordle"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func stored(t *testing.T) server.Config {
	return server.Config{Store: filepath.Join(t.TempDir(), "episodes.db")}
}

func request(s *server.Server, method, path, body string) *httptest.ResponseRecorder {
	res := httptest.NewRecorder()
	s.ServeHTTP(res, httptest.NewRequest(method, path, strings.NewReader(body)))
	return res
}

// play runs an episode as a trainer would, and leaves its session open.
func play(t *testing.T, s *server.Server, env, options string, actions ...string) {
	id := request(s, http.MethodPost, "/"+env+"/reset", options).Header().Get("X-Session-Id")
	require.NotEmpty(t, id)
	for _, action := range actions {
		request(s, http.MethodPost, "/"+env+"/step?session_id="+id, `{"action":`+action+`}`)
	}
}

func TestFilesComeWithTheirTypesAndAPolicy(t *testing.T) {
	_, s := serve(t, server.Config{}, echo.Kind)
	for path, want := range map[string]string{"/web": "text/html", "/web/main.js": "text/javascript", "/web/style/theme.css": "text/css", "/web/icon.svg": "image/svg+xml"} {
		header := request(s, http.MethodGet, path, "").Header()
		assert.Contains(t, header.Get("Content-Type"), want)
		assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'")
	}
	for path, want := range map[string]string{"/web/": "../web", "/echo/web": "../web#/play/echo", "/echo/web/": "../../web#/play/echo"} {
		assert.Equal(t, want, request(s, http.MethodGet, path, "").Header().Get("Location"))
	}
	for _, path := range []string{"/web/style", "/web/nope.js", "/web/%2e%2e/index.html"} {
		assert.Equal(t, http.StatusNotFound, request(s, http.MethodGet, path, "").Code, path)
	}
}

func TestTheGamesArePlayedByKeyboardAndMouse(t *testing.T) {
	base, _ := serve(t, server.Config{}, echo.Kind, catch.Kind, connect4.Kind, game2048.Kind, wordle.Kind)
	b := open(t, base, "/catch/web")
	b.start("18446744073709551615")
	column := evaluate[int](b, `[...document.querySelector(".catch").children].findIndex((cell) => cell.querySelector(".ball"))`)
	b.click(".pad [aria-label=left]")
	b.press(kb.ArrowLeft, strings.Repeat(kb.ArrowRight, column), strings.Repeat(kb.ArrowDown, 9)) // more than the game takes
	b.see("#summary", "Status caught Steps 9 Total reward +1")
	assert.Equal(t, 1, b.count(".catch span:has(.ball):has(.paddle)"))
	assert.Zero(t, b.count(".notice"))

	b.click(`nav [href="#/play/connect4"]`)
	b.pick("[name=opponent]", "n")
	b.start("1")
	b.press("01010", kb.ArrowLeft, kb.Enter)
	b.see("#steps", "6 column 3")
	b.click(".connect4 button")
	b.see("#summary", "Status win Steps 7 Total reward +1")
	assert.Equal(t, []int{4, 3}, []int{b.count(".connect4 button:first-child .red"), b.count(".connect4 .yellow")})

	b.click(`nav [href="#/play/2048"]`)
	b.see("h1", "2048")
	b.start("1")
	b.press(kb.ArrowUp, kb.ArrowLeft, kb.ArrowRight, kb.ArrowDown)
	b.see("#steps", "4 down")
	assert.Positive(t, b.count(".tiles span:nth-child(n+13)[data-tile]"), "tiles have slid to the bottom row")

	b.click(`nav [href="#/play/wordle"]`)
	b.see("h1", "wordle")
	b.start("1")
	b.inSight(".keyboard [aria-label=Z]")
	secret := evaluate[string](b, `document.querySelector("main").textContent.match(/"secret_word": "(\w+)"/)[1]`)
	b.press("zzzzz", kb.Enter)
	b.see(".remark", "[zzzzz] is not in the dictionary")
	b.click("[value=Tool]")
	b.pick(".tool-picker", "gu")
	b.enter("[name=word]", "adieu\r")
	b.see(".wordle", "A D I E U")
	b.click(".keyboard [aria-label=Q]")
	b.press(kb.Backspace, secret, kb.Enter)
	b.see("#summary", "Status win Steps 3 Total reward +1")
	assert.Equal(t, 5, b.count(".wordle span:nth-child(n+6)[data-mark=G]"))
}

func TestAToolFormShowsTheTaskAndTheRewardsParts(t *testing.T) {
	base, _ := serve(t, server.Config{}, math.Kind)
	b := open(t, base, "/web")
	b.pick("[name=split]", "te")
	b.enter("[name=task_index]", "7")
	b.start("5")
	split, err := math.Kind.Spec().Tasks.Split("test")
	require.NoError(t, err)
	b.see(".prose", strings.Join(strings.Fields(split.Task(7).Prompt), " "))
	b.pick(".tool-picker", "s")
	b.enter("[name=answer]", split.Task(7).Answer+"\r")
	b.see("#summary", "Status submitted Steps 1 Total reward +1")
	b.see(".scores", "correct +1")
}

func TestRefusalsToolErrorsAndFaultsLookDifferent(t *testing.T) {
	base, s := serve(t, server.Config{}, testenv.New(t).Kind)
	b := open(t, base, "/web")
	b.enter("[name=seed]", "18446744073709551616\r")
	b.see("#reset .notice", "Refused, and not counted: seed")
	b.enter("[name=others]", `{"nope":1}`)
	b.start("9007199254740993")
	b.see("#steps .step", "ignored: nope")
	b.enter("[name=n]", "3\r")
	b.see("#summary", "Steps 1 Total reward +3")
	b.enter("[name=n]", "9007199254740993\r")
	b.see("#steps .step", "add(n=9007199254740993) invalid_args")

	b.click("[value=JSON]")
	send := func(action string) {
		b.enter("[name=json]", action)
		b.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	}
	send(`{"tool_name":`)
	b.see("#action .notice", "not valid JSON")
	send(`{"tool_name":"roll","nope":1}`)
	b.see("#action .notice", "Refused, and not counted: nope")
	send(`{"tool_name":"fail","arguments":{"how":"panic"}}`)
	b.see("#summary", "Status fault Steps 2 Total reward none")
	b.see("#steps .notice", "Fault: panic")

	b.start("2")
	require.NoError(t, s.Close())
	b.see("#summary", "Status reconnecting")
}

func TestCodeModeHasACodeBox(t *testing.T) {
	testenv.Sandbox(t, sandbox.Config{})
	config := stored(t)
	config.CodeMode = true
	base, _ := serve(t, config, testenv.New(t).Kind)
	b := open(t, base, "/web")
	b.start("1")
	b.click("[value=Code]")
	b.enter("[name=code]", "add(2)\nprint('total', add(5))")
	b.click("#action button")
	b.see("#steps .members", "stdout total 7")
	b.see("#summary", "Steps 2 Total reward +7")

	b.click(`.tabs [href="#/episodes/lab"]`)
	b.click("#episodes td a")
	b.click(`[name=step][value="1"]`)
	b.tolerated = "status of 409"
	b.click("#fork")
	b.see(".notice", "the episode has run Python")
}

func TestTheTokenIsAskedForAndStaysOutOfURLs(t *testing.T) {
	const token = "s3cr3t>>>???~" // its base64 has +, / and =
	base, _ := serve(t, server.Config{Token: token, AgentToken: "agent"}, echo.Kind)
	b := open(t, base, "/echo/web/")
	b.tolerated = "status of 401"
	b.see("dialog", "This server needs a token")
	b.press(kb.Escape)
	b.enter("dialog input", "agent\r")
	b.see("dialog .notice", "an agent's token opens only /mcp")
	b.press(token, kb.Enter)
	b.start("1")

	b.do(chromedp.Reload())
	b.start("2")
	b.mu.Lock()
	defer b.mu.Unlock()
	assert.NotContains(t, strings.Join(b.urls, " "), "s3cr3t")
}

func TestTextStaysText(t *testing.T) {
	const markup = `<img src=x id=planted onerror=console.error(1)></pre><script>console.error(2)</script>`
	base, s := serve(t, stored(t), echo.Kind)
	play(t, s, "echo", `{"episode_id":"`+markup+`"}`, `{"tool_name":"`+markup+`","arguments":{"`+markup+`":1}}`)
	b := open(t, base, "/web")
	showsAsText := func(selector string) {
		t.Helper()
		b.see(selector, markup)
		assert.Zero(t, b.count("main img, main script"))
	}
	b.start("1")
	b.enter("[name=message]", markup+"\r")
	showsAsText("#steps pre")
	b.click(`[href="#/live"]`)
	showsAsText("#sessions")
	b.do(chromedp.Navigate(base + "/web#/episodes/echo/1"))
	b.click(`[name=step][value="1"]`)
	showsAsText(".step-title")
	showsAsText(".step-detail")
	assert.Equal(t, "TypeError", evaluate[string](b, `try { document.body.innerHTML = "<b>"; "allowed" } catch (e) { e.name }`), "the policy is a second line")
	b.tolerated = "TrustedHTML"
}

func TestEpisodesArePlottedFilteredAndForked(t *testing.T) {
	base, s := serve(t, stored(t), testenv.New(t).Kind, echo.Kind)
	add := func(n string) string { return `{"tool_name":"add","arguments":{"n":` + n + `}}` }
	const finish = `{"tool_name":"finish"}`
	play(t, s, "lab", `{"seed":18446744073709551615}`, add("2"), add("3"), finish)
	play(t, s, "lab", "{}", add("1"), finish)
	play(t, s, "lab", "{}", add("9"), `{"tool_name":"fail","arguments":{"how":"fault"}}`)
	play(t, s, "lab", "{}", add("4"))
	play(t, s, "echo", "{}")
	original := request(s, http.MethodGet, "/episodes/1", "").Body.String()

	b := open(t, base, "/web#/episodes/lab")
	b.see("#plot", "Mean reward +3.5 Finished 2 Faults 1 Unfinished 1")
	assert.Equal(t, []int{2, 1, 4}, []int{b.count(".dot"), b.count(".fault-mark"), b.count("#episodes tbody tr")})
	b.enter("[name=end_reason]", "finished")
	b.enter("[name=min_reward]", "2\r")
	b.see("#plot", "Finished 1 Faults 0 Unfinished 0")
	b.see("#episodes", "finished 3 +5.5 18446744073709551615")

	b.click("#episodes td a")
	b.click(`[name=step][value="0"]`)
	b.press(kb.ArrowDown)
	b.see("h2", "After step 1")
	b.press(kb.Tab, kb.Enter)
	b.see("#summary", "Status playing Steps 1 Total reward +2")
	b.enter("[name=n]", "7\r")
	b.see("#summary", "Steps 2 Total reward +9")
	b.see("#steps pre", "9")
	assert.Contains(t, request(s, http.MethodGet, "/episodes/6", "").Body.String(), `"parent":1,`)
	assert.Equal(t, original, request(s, http.MethodGet, "/episodes/1", "").Body.String())

	b.click(`[href="#/live"]`)
	b.see("#figures", "Open sessions 6 of 10,000 Steps served 8")
	b.see("#sessions", "lab fault 1 none")
	play(t, s, "lab", "{}", add("1"))
	b.until(`new Set([...document.querySelector(".line")?.points ?? []].map((point) => point.y)).size > 1`)
	b.click(`[href="#/play/echo"]`)
	b.see(".tool-picker", "echo_message")
	b.start("1")
	assert.Eventually(t, func() bool {
		return strings.Contains(request(s, http.MethodGet, "/sessions", "").Body.String(), `"lab":5`)
	}, patience, pause, "the fork's session ends when the user starts another episode")
}

func TestATruncationIsShownAndCanBeForkedAround(t *testing.T) {
	base, _ := serve(t, stored(t), testenv.New(t, func(spec *envcore.Spec) {
		spec.Rubric = rubric.Weight(10, rubric.Called("add"))
	}).Kind)
	env, err := client.Dial(t.Context(), base)
	require.NoError(t, err)
	defer env.Close()
	_, err = env.Call(t.Context(), "add", map[string]int{"n": 2})
	require.NoError(t, err)
	_, err = env.Truncate(t.Context(), "")
	require.NoError(t, err)

	b := open(t, base, "/web#/episodes/lab/1")
	b.see("#steps", "truncated by the trainer +10")
	b.click(`[name=step][value="1"]`)
	b.click("#fork")
	b.see("#summary", "Status playing Steps 1 Total reward +2")
}

func TestManySessionsArePaged(t *testing.T) {
	base, _ := serve(t, stored(t), testenv.New(t).Kind)
	ws, res, err := websocket.DefaultDialer.Dial(strings.Replace(base, "http", "ws", 1)+"/ws", nil)
	require.NoError(t, err)
	defer ws.Close()
	require.NoError(t, res.Body.Close())
	for _, message := range []string{`{"type":"step","data":{"tool_name":"finish"}}`, `{"type":"fork","data":{"n":1100}}`} {
		require.NoError(t, ws.WriteMessage(websocket.TextMessage, []byte(message)))
		_, _, err = ws.ReadMessage()
		require.NoError(t, err)
	}

	b := open(t, base, "/web#/live")
	b.click(".pager button:last-child")
	b.see(".pager", "51 to 100 of 1,101")
}
