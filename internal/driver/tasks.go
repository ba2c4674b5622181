package driver

// TaskRules are the settings of an envcore.TaskSpec that only gymd's own loaders make.
type TaskRules struct {
	KeepEmpty bool // an optional field is kept even if it is "", [] or {}
}
