package envfile

import (
	"context"
	"math"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/envcore/rubric/judge"
	"github.com/gymd-dev/gymd/internal/load/taskrow"
)

var judgeFieldsAsKeys = strings.NewReplacer("BaseURL", "base_url", "APIKey", "api_key", "Model", "model", "Criteria", "criteria")

func (p *parser) readJudge(outer object) part {
	o := outer.get("judge").object("base_url", "api_key", "model", "criteria", "reference_answer",
		"temperature", "concurrency", "attempts", "timeout", "max_steps_bytes", "max_reply_tokens")
	config := judge.Config{
		BaseURL:        p.expand(o.require("base_url"), false),
		APIKey:         p.expand(o.get("api_key"), false),
		Model:          p.expand(o.require("model"), false),
		Criteria:       o.require("criteria").text(),
		Concurrency:    o.get("concurrency").count(10_000),
		Attempts:       o.get("attempts").count(100),
		Timeout:        o.get("timeout").duration(),
		MaxStepsBytes:  o.get("max_steps_bytes").count(math.MaxInt32),
		MaxReplyTokens: o.get("max_reply_tokens").count(math.MaxInt32),
	}
	if v := o.get("temperature"); v.present() {
		config.Temperature = new(v.number())
	}
	r, err := judge.New(config)
	if err != nil && len(o.doc.problems) == 0 { // else it may only follow from one of those
		o.failf("%s", judgeFieldsAsKeys.Replace(err.Error()))
	}
	if v := o.get("reference_answer"); v.flag() || (!v.present() && p.tasks != nil) {
		p.needField(o.place, taskrow.Answer)
	} else {
		r = withoutAnswer{r}
	}
	return part{final: true, judged: true, rubric: r}
}

// withoutAnswer keeps the task's answer, which another part may need, from a rubric.
type withoutAnswer struct{ envcore.Rubric }

func (r withoutAnswer) Score(ctx context.Context, t *envcore.Transcript) (*envcore.Score, error) {
	blind := *t
	blind.Task.Answer = ""
	return r.Rubric.Score(ctx, &blind)
}
