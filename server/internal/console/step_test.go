package console_test

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric"
	"github.com/gymd-dev/gymd/envs/math"
	"github.com/gymd-dev/gymd/internal/test/testenv"
	"github.com/gymd-dev/gymd/server"
)

const tag = `<img src=x onerror=console.error(1)>`

// studio has tools that take code and commands, and one that returns a picture.
func studio(t *testing.T, name string) *envcore.Kind {
	type program struct {
		Code string `json:"code"`
	}
	type command struct {
		Command string `json:"command"`
	}
	var photo bytes.Buffer
	require.NoError(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 5, 4)), nil))
	return testenv.New(t, func(spec *envcore.Spec) {
		spec.Name = name
		spec.Tools = envcore.Tools(
			envcore.Tool("run", "", func(any, context.Context, program) (string, error) { return "Ran.", nil }),
			envcore.Tool("bash", "", func(_ any, ctx context.Context, in command) (string, error) {
				envcore.SetMetadata(ctx, "exit_code", 127)
				return "\x1b[31mbash:\x1b[0m " + in.Command + ": not found\n", nil
			}),
			envcore.Tool("look", "", func(any, context.Context, envcore.Empty) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "A wall."}, &mcp.ImageContent{MIMEType: "image/jpeg", Data: photo.Bytes()}}}, nil
			}))
	}).Kind
}

func TestATerminalEpisodeIsATerminal(t *testing.T) {
	base, _ := serve(t, stored(t), studio(t, "terminal"))
	b := open(t, base, "/web")
	b.start("1")
	b.press("sl", kb.Enter)
	b.see("#steps .step", "$ sl exit 127")
	b.enter("[name=shell]", tag+"\r")
	const screen = "sl bash: sl: not found " + tag + " bash: " + tag + ": not found"
	b.see(".board .terminal", screen)
	b.press(kb.Backspace, kb.ArrowUp, kb.ArrowUp) // unlike a keyboard, chromedp types the return even if the page has handled its key
	assert.Equal(t, "sl", b.value("[name=shell]"))

	b.pick(".tool-picker", "l")
	b.click("#action button")
	b.see("#steps", "Result A wall.")
	b.until(`document.querySelector("#steps img.frame")?.naturalWidth === 5`)
	assert.NotContains(t, evaluate[string](b, `document.querySelector("#steps").textContent`), "/9j/", "no base64 is shown")

	b.do(chromedp.Navigate(base + "/web#/episodes/terminal/1"))
	b.click(`[name=step][value="2"]`)
	b.see(".board .terminal", screen)
	assert.False(t, evaluate[bool](b, `document.querySelector(".step-detail .terminal").checkVisibility()`), "the step is shown once")
	assert.Zero(t, b.count("main img"))
}

func TestAChatPromptShowsItsRoles(t *testing.T) {
	base, _ := serve(t, server.Config{}, math.Kind)
	b := open(t, base, "/web")
	const fenced = "Run:\\n```python\\nprint('" + tag + "')\\n```"
	b.enter("[name=others]", `{"task":{"prompt":[{"role":"system","content":"`+tag+`"},{"role":"user","content":"`+fenced+`"}],"answer":1}}`)
	b.start("1")
	b.see("#task [data-role=system]", "system "+tag)
	b.see("#task [data-role=user] .source", "print('"+tag+"')")
	assert.Zero(t, b.count("main img"))
}

// rawParts scores as a rubric of the user's own does, which says nothing of weights.
type rawParts struct{}

func (rawParts) Score(context.Context, *envcore.Transcript) (*envcore.Score, error) {
	return &envcore.Score{Value: -0.25, Parts: map[string]float64{"breaches": 1}}, nil
}

func TestAPenaltyLooksLikeOne(t *testing.T) {
	config := stored(t)
	scoredBy := func(name string, r envcore.Rubric) *envcore.Kind {
		return testenv.New(t, func(spec *envcore.Spec) { spec.Name, spec.Rubric = name, r }).Kind
	}
	penalty := func(weight float64) envcore.Rubric {
		return rubric.Weight(weight, rubric.Named("breaches", rubric.Called("finish")))
	}
	_, earlier := serve(t, config, scoredBy("lab", penalty(-0.25)))
	play(t, earlier, "lab", "{}", `{"tool_name":"finish"}`)
	require.NoError(t, earlier.Close())
	base, s := serve(t, config, scoredBy("lab", penalty(-2)), scoredBy("raw", rawParts{}))
	play(t, s, "raw", "{}", `{"tool_name":"roll"}`)

	b := open(t, base, "/web#/episodes/lab/1")
	b.click(`[name=step][value="1"]`)
	b.see(".scores", "breaches 1 × −0.25 −0.25 the rest unnamed, gated or discounted +0.5")
	b.see(".scores .loss", "−0.25")

	b.do(chromedp.Navigate(base + "/web#/episodes/raw/2"))
	b.see("h1", "raw")
	b.click(`[name=step][value="1"]`)
	b.see(".scores", "breaches before any weight 1")
	assert.Zero(t, b.count(".scores .gain"))
}

func TestArgumentsOfTheWrongTypeAreShownAsTheyCame(t *testing.T) {
	base, s := serve(t, stored(t), studio(t, "studio"))
	play(t, s, "studio", "{}", `{"tool_name":"bash","arguments":{"command":["seq",12345678901234567890]}}`, `{"tool_name":"run","arguments":{"content":"x","path":{"toString":1}}}`)
	b := open(t, base, "/web#/episodes/studio/1?step=2")
	b.see("#steps", `bash(command=["seq",12345678901234567890])`)
	b.see(".step-detail", `path {"toString":1}`)
}
