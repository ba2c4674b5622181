package console_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envs/echo"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/envs/shop"
	"github.com/gymd-dev/gymd/internal/store"
	"github.com/gymd-dev/gymd/internal/test/testenv"
)

const (
	finishing = `{"tool_name":"finish"}`
	faulting  = `{"tool_name":"fail","arguments":{"how":"fault"}}`
)

func adding(n int) string { return fmt.Sprintf(`{"tool_name":"add","arguments":{"n":%d}}`, n) }

// at waits until the URL's fragment is hash.
func (b *tab) at(hash string) {
	b.t.Helper()
	b.until(`location.hash === %s`, hash)
}

func (b *tab) back() { evaluate[bool](b, `history.back(), true`) }

func TestTheChosenStepIsInTheURLAndTheArrowsNeedNoClick(t *testing.T) {
	browser(t)
	base, s := serve(t, stored(t), testenv.New(t, func(spec *envcore.Spec) { spec.MaxSteps = 2000 }).Kind)
	play(t, s, "lab", "{}", append(slices.Repeat([]string{adding(1)}, 1001), faulting)...)

	b := open(t, base, "/web#/episodes/lab/1")
	b.see("h2", "The reset")
	b.press(kb.ArrowUp, kb.ArrowDown, kb.ArrowDown)
	b.see("h2", "After step 2")
	b.at("#/episodes/lab/1?step=2")

	b.do(chromedp.Navigate(base + "/web#/episodes/lab/1?step=999"))
	b.see("h2", "After step 999")
	b.press(kb.ArrowDown)
	b.see("h2", "After step 1000")
	b.press(kb.ArrowDown, kb.ArrowDown, kb.ArrowDown)
	b.at("#/episodes/lab/1?step=1001&then=1")
	b.do(chromedp.Reload())
	b.see("h2", "The fault")
	b.until(`document.querySelector("#steps").scrollTop > 0`)
}

func TestTheFiltersAndThePlaceInTheListOutlastReloadAndBack(t *testing.T) {
	browser(t)
	base, s := serve(t, stored(t), testenv.New(t).Kind)
	for i := range 45 {
		play(t, s, "lab", "{}", adding(1+i%9), finishing)
	}
	b := open(t, base, "/web#/episodes/lab")
	b.enter("[name=min_reward]", "3\r")
	b.see("#plot", "Finished 35")
	b.click(`[data-key="sort=reward"]`)
	b.see("#episodes tbody tr:nth-child(2)", "#36")
	b.press(strings.Repeat(kb.ArrowDown, 26))
	b.see(".pager", "26 to 35 of 35")
	b.press(kb.ArrowDown)
	b.see("tr[aria-current]", "#31")
	b.press(kb.Enter)
	b.see("h2", "Episode #31")

	play(t, s, "lab", "{}", adding(9), finishing)
	isAsItWas := func() {
		t.Helper()
		b.see(".pager", "26 to 35 of 35")
		b.until(`document.activeElement.matches("tr[aria-current] a") && document.activeElement.text === "#31" && scrollY > 0`)
		assert.Equal(t, "3", evaluate[string](b, `document.querySelector("[name=min_reward]").value`))
	}
	b.back()
	isAsItWas()
	b.do(chromedp.Reload())
	isAsItWas()
	b.back()
	b.see(".pager", "1 to 25 of 35")
	b.click("#plot p a")
	b.see(".pager", "1 to 25 of 36")

	b.tolerated = "status of 422"
	b.do(chromedp.Navigate(base + "/web#/episodes/lab?sort=nope"))
	b.see(".notice", "sort")
	assert.False(t, evaluate[bool](b, `document.querySelector("#plot").checkVisibility()`), "the old figures are not of this URL")
}

func TestBoundsFindEveryEqualTotalAndReasonsMatchInPart(t *testing.T) {
	base, s := serve(t, stored(t), shop.Kind)
	const (
		wasted = `{"tool_name":"nope"}`
		finish = `{"tool_name":"finish","arguments":{"message":"Bye"}}`
	)
	play(t, s, "shop", `{"seed":1}`, append(slices.Repeat([]string{wasted}, 19), finish)...)
	play(t, s, "shop", `{"seed":1}`, append(slices.Repeat([]string{wasted}, 3), finish)...)
	play(t, s, "shop", `{"seed":1}`, slices.Repeat([]string{wasted}, 20)...)
	play(t, s, "shop", `{"seed":1}`, finish)
	spy := func(customer string) string {
		return `{"tool_name":"get_customer","arguments":{"customer_id":"` + customer + `"}}`
	}
	play(t, s, "shop", `{"seed":1}`, append(slices.Repeat([]string{wasted}, 9), spy("C1"), spy("C3"), finish)...)
	require.Contains(t, request(s, http.MethodGet, "/episodes/1", "").Body.String(), `"total_reward":-0.950000000000000`)
	require.Contains(t, request(s, http.MethodGet, "/episodes/5", "").Body.String(), `"total_reward":-0.95,`)

	b := open(t, base, "/web#/episodes/shop")
	b.see("#parts", "wasted_calls 10.2 × −0.05 = −0.51")
	b.see("#endings", "finished 4 · 80% max_steps 1 · 20%")
	b.enter("[name=min_reward]", "-.95")
	b.enter("[name=max_reward]", "-0.95\r")
	b.see("#plot", "Mean reward −0.95 Finished 2")
	b.see("#parts", "wasted_calls 14 ×")
	b.click(`[data-key=clear]`)
	b.see("#plot", "Finished 5")
	b.enter("[name=end_reason]", "MAX\r")
	b.see("#plot", "Mean reward −1 Finished 1")
	b.click("#endings a")
	b.at("#/episodes/shop?end_reason=max_steps")
}

// crowd stores 21,000 episodes of echo that earn 1 or 0, and among them 200 of shop, whose mean is -0.313 and of which the last is a day late.
// They have outcomes and no steps, which would take several times as long to write.
func crowd(t *testing.T, path string) {
	s, err := store.Open(path)
	require.NoError(t, err)
	require.NoError(t, s.Close())
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec(`PRAGMA synchronous = OFF;
		WITH RECURSIVE ids(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM ids WHERE i < 21200)
		INSERT INTO episodes SELECT i, 'e', iif(i % 106, 'echo', 'shop'), '', 'simulation', 0, NULL, i * 1000 + (i = 21200) * 86400000000 FROM ids;
		INSERT INTO outcomes SELECT id, env, '1', NULL, 1, iif(env = 'echo', id <= 4240, iif(id <= 10600, -1, 0.374)), false, 'finished', started FROM episodes`)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}

func TestFiguresAreExactInALargeStoreAndAgreeWithTheList(t *testing.T) {
	browser(t)
	config := stored(t)
	crowd(t, config.Store)
	base, _ := serve(t, config, shop.Kind, echo.Kind)
	dotsOnTheLeft := `[...document.querySelectorAll("#plot .dot")].filter((dot) => parseFloat(dot.getAttribute("cx")) < 50).length === %s`

	b := open(t, base, "/web#/episodes/shop")
	b.see("#plot", "Mean reward −0.313 Finished 200")
	b.until(dotsOnTheLeft, 100)
	b.click("[data-key=Next]")
	b.see(".pager", "26 to 50 of 200")
	b.see("#plot", "Mean reward −0.313 Finished 200")
	b.click(`[data-key="axis=time"]`)
	b.until(dotsOnTheLeft, 199)

	b.click(`nav [href="#/episodes/echo"]`)
	b.see("#plot", "Mean reward +0.2 Finished 21,000")
	b.see("#plot", "a sample of 1,000")
	b.see(".pager", "1 to 25 of 21,000")
	b.click(`[data-key="last=1000"]`)
	b.see("#plot", "Mean reward 0 Finished 1,000")
	b.see(".pager", "1 to 25 of 1,000")
}

func TestGroupsAreMarkedAndComparedFromWhereTheyDiverge(t *testing.T) {
	const markup = `<img src=x>`
	base, s := serve(t, stored(t), testenv.New(t).Kind, math.Kind)
	play(t, s, "lab", `{"seed":1}`, adding(1), adding(2), adding(9), finishing)
	play(t, s, "lab", `{"seed":1}`, `{"arguments":{"n":1},"tool_name":"add"}`, adding(2), finishing)
	play(t, s, "lab", `{"seed":1}`, adding(1), faulting)
	for range 2 {
		play(t, s, "lab", `{"seed":2}`, adding(1), finishing)
		play(t, s, "math", `{"task":{"question":"`+markup+`","answer":"2"}}`, `{"tool_name":"submit","arguments":{"answer":3}}`)
	}

	b := open(t, base, "/web#/tasks/lab")
	b.see("#signal", "Groups 2 Rewards differ 1 50% Teach nothing 1 50% Too early to say 0 0% With faults 1")
	b.see("#tasks", "seed 1 1 fault 3 +8 6.364 seed 2 all pass 2 +1.5 0")
	b.click(`[data-key="mark=faults"]`)
	b.until(`document.querySelectorAll("#tasks tbody tr").length === 1`)
	b.press(kb.ArrowDown, kb.Enter)
	b.see("#comparison", "Show what they share: the reset and 2 steps They diverge at step 3, with different actions.")
	b.see("#comparison [aria-current] > :first-child", "add(n=9)")
	b.see("#comparison [aria-current] > :last-child", "finish()")
	b.click(`.rollouts [value="3"]`)
	b.see("#comparison", "They diverge at step 2")
	b.see("#comparison [aria-current] > :last-child", "Fault:")
	b.press(kb.ArrowUp)
	b.at("#/tasks/lab/1?show=1%2C2%2C3&row=1")
	b.do(chromedp.Reload())
	b.see("#comparison [aria-current] > :nth-child(3)", "add(n=1)")

	b.do(chromedp.Navigate(base + "/web#/tasks/math"))
	b.see("#tasks", markup+" all fail")
	b.click("#tasks td a")
	b.see("#comparison", "These rollouts are the same from start to end.")
	b.click("#group-task summary")
	b.see("#group-task", markup)
	assert.Zero(t, b.count("main img"))
}
