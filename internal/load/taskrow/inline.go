package taskrow

import (
	"errors"
	"slices"
	"strings"

	"github.com/gymd-dev/gymd/envcore"
	"github.com/gymd-dev/gymd/internal/jsonx"
)

// formatMember is to an inline task what --answer-format is to a file.
const formatMember = "answer_format"

// ReadInline reads the JSON object that came with a reset, and names the columns of text or choices that it left unread.
// There are no other rows to show how an index counts, so a JSON number counts from 0.
func ReadInline(spec *envcore.TaskSpec, data []byte) (_ envcore.Task, unread []string, err error) {
	r, _ := NewReader(spec, Rule{}) // it refuses only a rule's settings
	r.inline = true
	row, err := new(Object).Row(data)
	if err != nil {
		return envcore.Task{}, nil, err
	}
	format := jsonx.Text(jsonx.Member(data, formatMember))
	r.formats = newFormatEvidence(format)
	task, err := r.Read(row)
	if err != nil {
		return envcore.Task{}, nil, err
	}
	if a := task.answer; a != nil && a.Kind == Literal && r.formats.allowed == allFormats {
		if r.formats.all &^= 1 << fromOne; r.formats.all == 0 {
			return envcore.Task{}, nil, errors.New("the answer " + a.Text + " is past the last choice: if it counts from 1, give the task an " + formatMember + " of index1")
		}
	}
	if task.answer != nil && format != "" && !slices.Contains(AnswerFormats, format) {
		return envcore.Task{}, nil, errors.New(formatMember + " must be " + strings.Join(AnswerFormats, " or "))
	}
	if err = r.ResolveAnswer(&task); err == nil {
		task.Task, err = r.Prepare(task.Task)
	}
	return task.Task, slices.Concat(r.unreadChoices, r.unreadText, r.unreadMedia), err
}
