package taskrow

// A Wording says how advice names a setting: as a flag, or as a key of an environment file.
type Wording int

// The places where a user gives the settings.
const (
	AsFlags Wording = iota
	AsKeys
)

// Pick returns the text for flags or the text for keys.
func (w Wording) Pick(flag, key string) string {
	if w == AsKeys {
		return key
	}
	return flag
}

// SplitColumn names the setting [Rule.SplitColumn].
func (w Wording) SplitColumn() string { return w.Pick("--split-column", "tasks.split_column") }

func (w Wording) template() string     { return w.Pick("--prompt-template", "tasks.prompt_template") }
func (w Wording) answerFormat() string { return w.Pick("--answer-format", "tasks.answer_format") }

// column names the setting that chooses a field's column.
func (w Wording) column(f field) string {
	switch f.role {
	case splitRole:
		return w.SplitColumn()
	case extraRole, choicesRole:
		return w.Pick("--column "+f.name+"=NAME", "tasks.columns."+f.name)
	}
	return w.Pick("--"+f.name+"-column", "tasks.columns."+f.name)
}
