package math_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/envtest"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/test/interop/peer"
)

type player = *envtest.Env[object]

func withMathVerify(t *testing.T) player {
	return envtest.New(t, math.Kind, envtest.WithPython(peer.Python(t)))
}

// earns reports whether an answer earns 1 in a new episode. It checks that a 0 says why.
func earns(t *testing.T, env player, reset object, answer any) bool {
	t.Helper()
	env.Reset(reset)
	res := env.Call("submit", object{"answer": answer})
	require.Equal(t, *res.Reward == 0, res.Metadata["failure"] != nil, "%v", answer)
	return *res.Reward == 1
}

// A table has the answers that earn 1, and those that earn 0, for each reference.
type table map[string]struct{ right, wrong []string }

func (tb table) check(t *testing.T, env player, task func(reference string) object) {
	t.Helper()
	for reference, answers := range tb {
		for _, answer := range append(answers.right, reference) {
			assert.True(t, earns(t, env, task(reference), answer), "%q for %q", answer, reference)
		}
		for _, answer := range append(answers.wrong, "") {
			assert.False(t, earns(t, env, task(reference), answer), "%q for %q", answer, reference)
		}
	}
}

func open(reference string) object { return inline("What is it?", reference) }

type list = []string

func TestNumbersAndLettersNeedNoPython(t *testing.T) {
	table{
		`10,\!000`:                    {list{`\boxed{10000}`, `\boxed{10{,}000}`, `\boxed{10\,000}`}, list{`\boxed{10}`}},
		`11,\! 111,\! 100`:            {list{`\boxed{11111100}`}, nil},
		`\$18.90`:                     {list{`\boxed{18.9}`, `\boxed{\$18.90}`}, list{`\boxed{18}`}},
		`90^\circ`:                    {list{`\boxed{90}`, `\boxed{90^{\circ}}`, `\boxed{90 \text{ degrees}}`}, nil},
		`5\text{ cm}`:                 {list{`\boxed{5}`, `\boxed{5\mathrm{~cm}}`, "5 cm"}, nil},
		`\frac{270}7\text{ degrees}`:  {list{`\boxed{38\frac47}`}, nil},
		`x=5`:                         {list{`\boxed{5}`, `\boxed{x = 5}`}, list{`\boxed{y=5}`}},
		`\frac14`:                     {list{`\boxed{0.25}`, `\boxed{\dfrac{1}{4}}`, `\boxed{25\%}`}, list{`\boxed{14}`, `\boxed{25}`}},
		`-\frac 59`:                   {list{`\boxed{\frac{5}{-9}}`}, list{`\boxed{-0.5556}`}},
		`33\frac{1}{3}\%`:             {list{`\boxed{\frac13}`, `\boxed{33 \frac13 \text{ percent}}`}, list{`\boxed{33}`, `\boxed{11}`}},
		`(-4)`:                        {list{`\boxed{-4}`}, list{`\boxed{4}`}},
		`-2\frac{1}{4}`:               {list{`\boxed{-2.25}`, `\boxed{- \tfrac{9}{4}}`, `\boxed{x=-\frac94}`}, list{`\boxed{-1.75}`}},
		`033`:                         {list{`\boxed{33}`}, list{`\boxed{27}`}},
		`12.0`:                        {list{`\boxed{12}`, "Answer: $12$", "Answer: \\(12\\)"}, nil},
		`1e-05`:                       {list{`\boxed{0.00001}`, `\boxed{1 \times 10^{-5}}`}, nil},
		`50\%`:                        {list{`\boxed{50}`, `\boxed{0.5}`, "It is 50%."}, list{`\boxed{0.5\%}`, `\boxed{5000\%}`}},
		`$\boxed{7}$, as 14/2 shows.`: {list{"7"}, list{"2"}},
		"9 * 2 = 18\n#### 1,800":      {list{"1800"}, list{"18"}},
		`\text{(C)}`:                  {list{`\boxed{C}`, `\boxed{\textbf{(C)}\ 12}`, "The answer is (C)."}, list{`\boxed{B}`, `\boxed{2}`, `\boxed{C+1}`}},
		`\textbf{(B)}\ 12`:            {list{`\boxed{B}`, `\boxed{12}`}, list{`\boxed{A}`, `\boxed{13}`}},
	}.check(t, envtest.New(t, math.Kind), open)
}

func TestSymbols(t *testing.T) {
	table{
		`\text{Evelyn}`:                 {list{`\boxed{Evelyn}`, `\boxed{\text{evelyn}}`, "The answer is Evelyn."}, list{`\boxed{\text{Carla}}`}},
		`east`:                          {list{`\boxed{\text{East}}`}, list{`\boxed{seat}`}},
		`1,2`:                           {list{`\boxed{2, 1}`, `$\boxed{1}$ and $\boxed{2}$`}, list{`\boxed{12}`, `\boxed{1.2}`, `\boxed{2}`}},
		`52_8`:                          {list{`\boxed{52_{8}}`}, list{`\boxed{53_8}`, `\boxed{52_9}`}},
		`(2,500)`:                       {list{`\boxed{\left(2, 500\right)}`}, list{"2500", `\boxed{(500,2)}`}},
		`2e-1`:                          {list{`\boxed{-1 + 2e}`}, list{`\boxed{0.2}`}},
		`4t`:                            {list{`\boxed{t \cdot 4}`}, list{`\boxed{4}`}},
		`$2 a b$`:                       {list{`\boxed{2ba}`}, list{`\boxed{2}`}},
		`2\sqrt3 \text{ cm}^2`:          {list{`\boxed{\sqrt{12}}`, `\boxed{2\sqrt{3}\,\mathrm{cm}^2}`, `2\sqrt3 cm^2`}, list{`\boxed{2}`}},
		`7\pi`:                          {list{`\boxed{7\pi \text{ square meters}}`}, list{`\boxed{7}`}},
		`60^\circ, 120^\circ`:           {list{`\boxed{120, 60}`}, list{`\boxed{60}`}},
		`x = 5`:                         {list{`\boxed{\sqrt{25}}`, `\boxed{x = \sqrt{25}}`}, nil},
		`(-\infty, 2] \cup (3, \infty)`: {list{`\boxed{(3,\infty)\cup(-\infty,2]}`}, list{`\boxed{(-\infty, 2) \cup (3, \infty)}`}},
		`\begin{pmatrix} 1/2 \\ -3 \end{pmatrix}`: {list{`\boxed{\begin{pmatrix} \frac12 \\ -3 \end{pmatrix}}`}, list{`\boxed{-3}`}},
		`1 \pm \sqrt{19}`:                         {list{`\boxed{1+\sqrt{19}} and \boxed{1-\sqrt{19}}`}, list{`\boxed{1+\sqrt{19}}`}},
		`6 - 5i`:                                  {list{`\boxed{-5i + 6}`}, list{`\boxed{6}`}},
		`0.\overline{3}`:                          {nil, list{`\boxed{0}`, `\boxed{0.3}`}},
		`\text{A,C,E}`:                            {list{`\boxed{A, C, E}`, `\boxed{\text{C, A, E}}`}, list{`\boxed{A, C}`, `\boxed{A, C, D}`}},
		`a:b`:                                     {nil, list{"b"}},
		`x^2+2x+1`:                                {list{`(x+1)^2`, `The answer is $(x+1)^2$, by expanding.`, "#### (x+1)^2"}, list{`The answer is $x^2$ or $(x+1)^2$`, `\boxed{x} or \boxed{(x+1)^2}`}},
		`3x - 2y + 4 = 0`:                         {list{`\boxed{3x + 4 = 2y}`}, list{"0"}},
		`\sqrt{2}`:                                {list{`\boxed{2^{1/2}}`}, list{`\boxed{2}`, `\boxed{1.41}`}},
		`\text{4:30 p.m.}`:                        {list{`\boxed{\text{4:30 p.m.}}`}, list{`\boxed{\text{4:30 a.m.}}`}},
		`\$1,\!024`:                               {list{`\boxed{2^{10}}`, `The answer is $2^{10}$.`}, list{`\boxed{2^{11}}`}},
		`18`: {list{`\boxed{\sqrt{324}}`}, list{
			`\boxed{18, 19}`, `\boxed{\pm 18}`, `\boxed{x < 18}`, `\boxed{18!}`, `\boxed{18x}`, `\boxed{18 n}`, `\boxed{18\pi}`, `\boxed{18i}`,
			`\boxed{18 \text{ or more}}`, `\boxed{18 \text{ or } 19}`, `\boxed{\text{not } 18}`, `\boxed{18 \text{ million}}`, `\boxed{18 \text{ or } \frac{1}{2}}`, `\boxed{18t}`,
			`\boxed{18 \text{ at most}}`, `\boxed{\text{at least } 18}`, `\boxed{18 \text{ is wrong}}`, `\boxed{x \neq 18}`, `\boxed{\ge 18}`, `\boxed{18+}`,
			`\boxed{x = 17 \text{ or } x = 18}`, `\boxed{x = 17, x = 18}`, `\boxed{x=17} or \boxed{x=18}`, `\boxed{17 \text{ or } x = 18}`, `\boxed{18\mathrm{a}}`,
		}},
	}.check(t, withMathVerify(t), open)
}

func TestCases(t *testing.T) {
	t.Parallel() // one answer runs to the grader's time limit
	env := withMathVerify(t)
	for _, row := range readRows(t, "testdata/cases.jsonl") {
		assert.Equal(t, row["reward"] == 1.0, earns(t, env, open(row["answer"].(string)), row["submit"]), "%v", row)
	}
}

func TestChoices(t *testing.T) {
	env := envtest.New(t, math.Kind)
	among := func(choices ...string) func(string) object {
		return func(letter string) object {
			return object{"task": object{"question": "Which?", "choices": choices, "answer": letter, "answer_format": "letter"}}
		}
	}
	table{
		"C": {
			list{
				"c", "(C)", "C.", "C)", "**C**", "[C]", `\text{C}`, `\boxed{C}`, `\boxed{(C)}`, `\boxed{\text{(C) St. Louis}}`, `\boxed{\mathrm{C}}`,
				"The answer is C.", "The answer is (c).", "Answer: **C**", "**Answer:** C. St. Louis", "ANSWER: $C$", "<answer>C</answer>", "#### C",
				"The correct option is C, because B is in France.", "The answer is C, not B.", "The answer is option C", "C is correct.", "Answer: C - a city",
				"C. St. Louis\n\nA city on the Mississippi.", "It lies on the Mississippi.\n\nC", "A. no\nB. no\nC. yes\nSo the answer is C.",
				"St. Louis", `\boxed{\text{st. louis}}`, "The answer is St. Louis.", `Not \boxed{B} but \boxed{C}`, "<think>The answer is B.</think>C",
			},
			list{
				"B", "E", "2", "3", `\boxed{2}`, `\boxed{3}`, "Louis", "B or C", "C or B", "C or b", "C, D", "C/D", "CD", `\boxed{B, C}`, `\boxed{B} or \boxed{C}`,
				"The answer is C or maybe D.", "The answer is C. Or D.", "The answer is B. The answer is C.", "The answer is not C.", "(C) or (D)",
				"A. A town\nB. Paris\nC. St. Louis\nD. Vitamin A", `\boxed{C. Paris}`, `\boxed{\text{(B) St. Louis}}`, "C is a language.", `\boxed{C} \boxed{`,
			},
		},
		"A": {list{"A town", "The answer is A because it is small.", "(A) is small"}, list{"A guess is all I have.", "The answer is a city.", "Answer: A city"}},
		"D": {list{"D. Vitamin A", `\boxed{\text{(D) Vitamin A}}`, "Vitamin A"}, list{"A"}},
	}.check(t, env, among("A town", "Paris", "St. Louis", "Vitamin A"))

	// A small whole number could be an index, and a letter is always a label.
	table{
		"B": {list{`\boxed{\text{(B) } 1}`}, list{"1", "2"}},
		"C": {list{`\boxed{\frac12}`, "The answer is 1/2."}, list{"2"}},
		"D": {list{"12", `\boxed{12.0}`}, list{"3", "4", `\boxed{(C)\ 12}`}},
	}.check(t, env, among("0", "1", "0.5", "12"))
	table{"A": {nil, list{"B"}}, "C": {list{"AB"}, nil}}.check(t, env, among("B", "A", "AB", "O"))
}

func TestAZeroSaysWhatWasReadAndWhy(t *testing.T) {
	env := envtest.New(t, math.Kind)
	for answer, why := range map[string]string{
		`So \boxed{17}.`: "read `17`: it is not the task's answer",
		`So \boxed{18`:   "the last box is never closed; the text ends with `So \\boxed{18`",
		`So \boxed{}`:    "the answer is empty; the text ends with `So \\boxed{}`",
		"<think>18":      "<think> is never closed, so there is no answer; the text ends with `<think>18`",
		"#### 17 or 18":  "there are several numbers that could be the final one; the text ends with `#### 17 or 18`",
	} {
		env.Reset(open("18"))
		assert.Equal(t, why, env.Call("submit", object{"answer": answer}).Metadata["failure"])
	}
}

func TestTheAuditHandsInTheReferenceAndNothing(t *testing.T) {
	env, tasks := envtest.New(t, math.Kind), math.Kind.Spec().Tasks
	reference, empty := tasks.Audit(tasks.Splits[0].Task(3))
	for want, arguments := range map[float64]any{1: reference[0].Arguments, 0: empty[0].Arguments} {
		env.Reset(object{"task_index": 3})
		assert.Equal(t, &want, env.Call("submit", arguments).Reward, "%v", arguments)
	}
}
