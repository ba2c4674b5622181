package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/gymd-dev/gymd/envs/connect4"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/envs/shop"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

func (b *tab) value(selector string) string {
	b.t.Helper()
	b.see(selector, "")
	return evaluate[string](b, `document.querySelector(%s).value`, selector)
}

// inSight waits until the top of an element is in the window, with nothing over it.
func (b *tab) inSight(selector string) {
	b.t.Helper()
	b.until(`((e) => { const r = e?.getBoundingClientRect(); return e?.contains(document.elementFromPoint(r.x + r.width / 2, r.y + 4)) })(document.querySelector(%s))`, selector)
}

// secondClick presses an element as the second half of a double click does.
func (b *tab) secondClick(selector string) {
	b.t.Helper()
	at := evaluate[[2]float64](b, `{ const r = document.querySelector(%s).getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2] }`, selector)
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
}

func awaitSessions(t *testing.T, s *server.Server, n string) {
	t.Helper()
	assert.Eventually(t, func() bool {
		return strings.Contains(request(s, http.MethodGet, "/sessions", "").Body.String(), `"active_sessions":`+n+",")
	}, patience, pause)
}

func TestPlaySendsOnceClearsOldErrorsAndHoldsASessionOnlyInAnEpisode(t *testing.T) {
	lab := testenv.New(t)
	base, s := serve(t, stored(t), lab.Kind)
	b := open(t, base, "/web")
	b.enter("[name=n]", "1\r")
	b.see("#action .notice", "Start an episode first")
	awaitSessions(t, s, "0")
	b.start("1")
	assert.Zero(t, b.count(".notice"))

	b.click("#action button")
	b.see("#summary", "Steps 1 Total reward +1")
	b.secondClick("#action button")
	b.pick(".tool-picker", "h")
	b.click("#action button")
	<-lab.Blocked
	b.press(kb.Enter) // on Send, while the step runs
	lab.Unblock <- struct{}{}
	b.see("#steps", "2 hang()")
	b.click("#stop")
	b.see("#summary", "Status stopped Steps 2 Total reward +101")
	awaitSessions(t, s, "0")
	assert.Equal(t, 1, strings.Count(request(s, http.MethodGet, "/episodes", "").Body.String(), `"episode_id"`))
}

func TestTheMathFormKeepsEveryDigit(t *testing.T) {
	base, _ := serve(t, server.Config{}, math.Kind)
	b := open(t, base, "/web")
	b.enter("[name=others]", `{"task":{"question":"What is 6 times 7?","answer":42}}`)
	b.start("1")
	b.pick(".tool-picker", "s")
	b.enter("[name=answer]", "42.000000000000000001\r")
	b.see("#summary", "Status submitted Steps 1 Total reward 0")
	b.see("#steps .step", "submit(answer=42.000000000000000001)")

	b.start("2")
	b.enter("[name=answer]", "[1, 2]\r")
	b.see("#steps .step", `submit(answer="[1, 2]")`)
}

func TestTypedOptionsWinAndAForkShowsThem(t *testing.T) {
	base, s := serve(t, stored(t), connect4.Kind)
	b := open(t, base, "/web")
	b.enter("[name=others]", `{"opponent":"random"}`)
	assert.Equal(t, 1, b.count("[name=opponent]:disabled"))
	b.start("7")
	assert.Contains(t, request(s, http.MethodGet, "/episodes/1", "").Body.String(), `\"opponent\":\"random\"`)

	for step, elsewhere := range []string{"h1", "#steps summary", ".choices label"} {
		b.click(elsewhere)
		b.press(kb.ArrowLeft, kb.Enter)
		b.until(`document.querySelectorAll(".connect4 .red").length === %s`, step+1)
	}
	b.enter("[name=others]", "")
	b.press("3")
	assert.Equal(t, "3", b.value("[name=others]"), "a field keeps its keys")

	b.do(chromedp.Navigate(base + "/web#/episodes/connect4/1"))
	b.click("#fork")
	b.see("#origin", `Fork of episode #1 after step 0. Options: {"opponent":"random"}`)
	assert.Equal(t, []string{"7", "random", ""}, []string{b.value("[name=seed]"), b.value("[name=opponent]"), b.value("[name=others]")})
	awaitSessions(t, s, "1")
}

func TestTheTaskAndTheNewestResultAreInSight(t *testing.T) {
	base, _ := serve(t, server.Config{}, shop.Kind)
	b := open(t, base, "/web")
	for seed, width := range map[string]int64{"1": 1280, "2": 700} {
		b.do(chromedp.EmulateViewport(width, 600))
		b.start(seed)
		b.inSight("#task .prose")
		b.pick(".tool-picker", "fini")
		b.enter("#action textarea", "Goodbye.\r")
		b.see("#summary", "Status finished")
		b.inSight("#steps > li:first-child > [open] .scores")
	}
}
