package rubric_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore/rubric"
)

var readable = map[string][]string{
	"18": {
		"18", " 18.0\n", "018", "+18", "36/2", "036/02", "1.8e1", "18%", "18kg", "18 cm^2", "18 m²", "- 18", "x = 18",
		"#### 18", "9 eggs at $2\r\n#### 18\r\n", "####18", "9 eggs\nA: 18", "9 eggs. <answer>18</answer>",
		`9 eggs: \boxed{18}`, `9 eggs: $\boxed{\$18.00}$`, `9 eggs: \boxed{18 \text{ dollars}}`, `9 eggs: \boxed{x = 18}`,
		"**18**", "With 9 eggs she makes **$18**.", "With 9 eggs she makes **18 dollars** in 1 day.",
		"9 eggs.\n**Final Answer:** 18", "9 eggs.\n### Answer\n\n\\[ 18 \\]", `{"eggs": 9, "answer": 18}`,
		"The answer is 18!", "The answer is 9 * 2 = 18.", "The answer is 18, because 9 × 2 = 18.",
		"The answer is 18. She sold 9 eggs.\n\\boxed{18}", `The answer is \boxed{18}`, `Use \boxed{}. 9 eggs: \boxed{18}`,
		"16 - 7 = 9 eggs. 9 eggs * $2 = $<<9*2=18>>18. She makes $18 a day.", "16 - 7 = **9**\n9 * 2 = **18**",
		"#### 1. Count\n9 eggs\n#### 2. Sell\n\\boxed{18}", "**1. Count**\n9 eggs\n**Step 2:** she makes **18**",
		"A: 10 eggs\nB: 8 eggs\n#### 18", "<think>The answer is 17. No.</think>18", "1080 minutes or 18 hours, so the answer is 18",
		"To find the answer:\n1. Eggs left 9\n2. Money 18\n\\boxed{18}", "Answer:\n1) 9 eggs\n2) 18 dollars\n\\boxed{18}",
		"Answer:\n16 - 7 = 9\n\\boxed{18}", "#### 1. **Eggs left**\n9\n#### 2. **Money**\n\\boxed{18}", "18. That is all.",
		"**Step 1**\n9 eggs\n**Final Answer:** Janet makes $18 every day.", "9 eggs\n### Final Answer\nShe makes $18.",
		`Final answer: after 3 days she has \boxed{18}`, `To get the final answer, multiply 9 by 2. \boxed{18}`,
		`\boxed{18^\circ}`, `\boxed{18^{\circ}}`, `\boxed{18 \text{ km/h}}`, "18m", "- **18**",
		"Money = 9 eggs × $2 per egg = $18", "\\boxed{18}\nCheck: 18/2 = 9 eggs.",
		"#### 18\nCheck: 18/2 = 9.", "The answer is 18. She sold 9 eggs.", "<think>a</think><think>17</think>18",
		"A: Janet has 16 eggs. She sells 9. The answer is 18.", "She has none left, does not buy any, and makes $18.", "The third number is 18.",
		`\boxed{18 \text{ more apples}}`, "The answer is 18.\n\nLet me know if that is not clear.", "**Total:** 9 * 2 = 18 **dollars**",
		"#### 18<|endoftext|>", "#### 18</s>", "9 eggs make <b>18</b>", `\boxed{18^{\text{th}}}`, `\boxed{\$18/\text{hour}}`,
		// The prose around a box doesn't matter.
		`\boxed{18} or 19`, `17 or \boxed{18}`, "#### 17\n\\boxed{18}", "\\boxed{18}\nWait. That gives 17.", `-\boxed{18}`,
		`\boxed{17} is wrong, so \boxed{18}`, `\boxed{9 + 9} = \boxed{18}`, `\boxed{ is open, and then \boxed{18}`,
		`\boxed{18}, \boxed{18.0}`, `\boxed{\boxed{18}}`, `$\boxed 18$`, `\fbox{18}`, `\boxed{18} is in \boxed as asked`,
		strings.Repeat("so ", 100_000) + `\boxed{18}`, strings.Repeat(`\boxed{18} `, 1000),
		`\boxed{18 \mbox{ inches}^2}`, `\boxed{18\,\mathrm{m/s^2}}`, `\boxed{18 dollars}`, `\boxed{18^\circ\text{C}}`, `\boxed{\textbf{(C)}\ 18}`,
		`\boxed{\text{18}}`, `\boxed{\mathbf{18}}`, `\boxed{18.}`, `\boxed{1.8 \times 10^1}`, `\boxed{9 \times 2 = 18}`, `\boxed{18 \text{ sq. ft.}}`,
	},
	"1800":             {"The answer is $1,800.", `\boxed{1{,}800}`, `\boxed{1,\!800}`, "1.8 thousand", `\boxed{1\,800}`, `\boxed{1 800}`, `\boxed{\$1.8\text{ thousand}}`},
	"-18":              {"-18", "−18", "-$18", "$-18", "#### -18", "**-18**", "The answer is negative 18", `\boxed{-(18)}`, "The answer is -**18**", `\boxed{-\text{\$} 18}`, `\boxed{- (18)}`},
	"-5":               {`The answer is $-\frac{10}{2}$.`, `\boxed{-\left(5\right)}`},
	"1/2":              {`\boxed{\frac12}`, `\boxed{\frac{1}2}`, `\boxed{\dfrac 1{2}}`},
	"3/4":              {"3/4", "3 / 4", ".75", `\boxed{.75}`, `\boxed{\frac{3}{4}}`, `The answer is $\dfrac{6}{8}$.`},
	"-3/2":             {"-1 1/2", `\boxed{-1\frac{1}{2}}`, `\frac{-3}{2}`},
	"9007199254740993": {"9007199254740993"},
}

var unreadable = map[string][]string{
	"no number": {"", "eighteen", "NaN", "Inf", `\boxed{}`, "<think>18</think>", `18 eggs: \boxed{none}`, `\boxed{none} 18`, "<think>9*2=18. Hmm, but wait",
		`\boxed{18}. So \boxed{`, `\boxed{18}. So \boxed`, `\boxed{18}. So \boxed{\frac{36}{2}`, `#### 18 \boxed{ }`},
	"a hedge": {
		"17 18", "17\n18", "17, 18", "17,18", "18 or 19", "18-19", "between 17 and 18", "Maybe 17. Maybe 18.",
		"#### 17\n#### 18", "#### 18 19", "#### 18\nOr maybe 19.", "A: 17\nA: 18", "A: 17\nB: 18",
		`\boxed{17} \boxed{18}`, `\boxed{18, 19}`, "It is 17. Or maybe the answer is 18.",
		"The answer is 17.\n#### 18", "The answer is 18 or 19.\n#### 18", "The answer could be 17.\n#### 18",
		"**17** or **18**", "**17**\n**18**", "17 or **18**", "The answer is 18 or nineteen", "18 or more",
		"The answer is 18, or go for 19", "The answer is 18. Or 10 + 9 = 19.", "18 or １９", "17 <answer> or 18", "17 is my answer\nOr maybe 18",
		"Final answer: she makes 17 dollars.\nFinal answer: 18", "Final answer: she makes 17 dollars. **18**",
		"The answer is 18. Or 17. Or 19. Anyway, answer: 18", "The answer is 18. My final answer is in 17.",
		"17. Or maybe 18", "#### 18\nMaybe 19.", "17 or 9 * 2 = 18", "**18**, perhaps 19", "#### 18\n19\n",

		`$\boxed{17}$ and $\boxed{18}$`, "\\[\\boxed{17}\\]\n\nOr\n\\[\\boxed{18}\\]", `\boxed{17} \quad \text{or} \quad \boxed{18}`,
		`\boxed{17}, \boxed{18}, \boxed{18}`, `\boxed{18 \text{ or more}}`, `\boxed{18 \text{ or } 19}`, "Answer: 16 eggs are laid. She makes 18.",
		`\boxed{17}` + strings.Repeat(`\boxed{18}`, 63),
		"She sells **9 eggs** at $2 each, so she makes **$18**.", // right, but of a hedge's form
	},
	"another value": {
		"The answer is not 18", "It isn't 18", "18 is wrong", "more than 18", "at least 18", "x > 18", "±18", `\boxed{\pm 18}`,
		`\boxed{\sqrt{18}}`, `\boxed{18\pi}`, `\boxed{\frac{18}{x}}`, "18^18", "18²", "18 + 18", "18*18", "18k", "18x", "x18", "18½",
		"18,18", "18.18.18", "18:18", "--18", "The answer is - 18", "1/0", "0x12", "1e999999999", "1 3/2",
		`\boxed{-x+18}`, `\boxed{x<18}`, `\boxed{18!}`, `\boxed{18M}`, `\boxed{18\text{ M}}`, `\boxed{18/x}`, `\boxed{x \lt 18}`,
		`\boxed{x -18}`, `\boxed{18 x}`, `\boxed{f(18)}`,
		`\boxed{-(-18)}`, `\boxed{\frac123}`, "x>18", "x + 18", "18 - x", "The answer is $18M.",
		"$2 n$", `\boxed{2 e}`, `\boxed{7\mathrm{i}}`, `\boxed{4 abc}`, `\boxed{2 pi}`, `\boxed{2 xy \text{ cm}}`, `\boxed{52_8}`, `\boxed{(2,500)}`,
		`\boxed{3x - 2y + 4 = 0}`, `\boxed{4 \text{ p.m.}}`, `\boxed{5 \text{ ft } 6 \text{ in}}`, `\boxed{18 \text{ squared}}`, `\boxed{0.\overline{3}}`,
	},
	"a bound or a denial": {
		"It is not **18**.", "It is at least **18**.", "x > **18**", "I don't think the answer is 18.", "It cannot be 18.", "over 18", "anything but 18", "18 < x", "#### 18 at most",
		`The answer is $\geq 18$`, `\boxed{18 \text{ at most}}`, `\boxed{18 \text{ is wrong}}`, "18 at least", "18 and a half",
	},
	"too long": {strings.Repeat("1", 401), strings.Repeat("so ", 100_000) + "18", strings.Repeat("#### 18\n", 65) + "#### 19", `\boxed{` + strings.Repeat("1+", 4000) + "1}"},
}

func TestFinalNumberReads(t *testing.T) {
	for want, texts := range readable {
		for _, text := range texts {
			if got, err := rubric.FinalNumber(text); assert.NoError(t, err, "%q", text) {
				assert.Equal(t, want, got.RatString(), "%q", text)
			}
		}
	}
}

func TestFinalNumberRefuses(t *testing.T) {
	for why, texts := range unreadable {
		for _, text := range texts {
			got, err := rubric.FinalNumber(text)
			assert.Error(t, err, "%.60q is %s, and was read as %v", text, why, got)
		}
	}
}

func TestFinalNumberNamesADecimalComma(t *testing.T) {
	for _, text := range []string{"0,5", "0,500", "#### -12,75", "1.234,5"} {
		_, err := rubric.FinalNumber(text)
		assert.ErrorContains(t, err, "decimal comma", "%q", text)
	}
}

func FuzzFinalNumber(f *testing.F) {
	for _, table := range []map[string][]string{readable, unreadable} {
		for _, texts := range table {
			for _, text := range texts {
				f.Add(text[:min(len(text), 200)])
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := rubric.FinalNumber(text + "\n\n\\boxed{17}\n\\boxed{18}")
		require.Error(t, err, "no preamble makes a hedge readable")

		boxed, err := rubric.FinalNumber(text + "</think> So \\boxed{18}")
		require.NoError(t, err)
		require.Equal(t, "18", boxed.RatString())

		value, err := rubric.FinalNumber(text)
		if err != nil || len(value.RatString()) > 300 {
			return
		}
		again, err := rubric.FinalNumber("#### " + value.RatString())
		require.NoError(t, err)
		require.Equal(t, value.RatString(), again.RatString())
	})
}

func BenchmarkFinalNumber(b *testing.B) {
	working := strings.Repeat("She sells 16 - 3 - 4 = <<16-3-4=9>>9 duck eggs a day, at $2 each.\n", 5)
	for name, text := range map[string]string{
		"bare": "18", "marked": working + "#### 18", "boxed": working + `So she makes $\boxed{18}$.`, "unmarked": working,
		"limit/sums": strings.Repeat("1+", 128<<10-1) + "1=", "limit/marks": strings.Repeat("#### 1\n", 36<<10),
		"limit/bold": strings.Repeat("**1** ", 42<<10), "limit/lines": "#### " + strings.Repeat("1\n", 127<<10),
		"limit/boxes": strings.Repeat(`\boxed{`, 36<<10) + "1}",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = rubric.FinalNumber(text)
			}
		})
	}
}
