// Package taskfile reads tasks from Parquet, JSONL, a JSON array, CSV or TSV, gzipped or not.
//
// Content decides the format, never the name. Package taskrow makes each row a task. One that
// can't be is an error with its file and line. Errors name the setting that would help.
// docs/tasks.md is the guide, and these are the rules for unusual files.
//
// # Text and values
//
// Text may be in UTF-8, UTF-16 or UTF-32. Numbers keep their text, so 1.50 stays 1.50. In a table, unquoted
// cells are trimmed and line breaks become \n. In Parquet, NaN is null. A dotted name also reaches into a cell that holds JSON.
//
// Blank rows and a Markdown fence are skipped. So are up to 50 lines of title, a repeated header, and comments
// above JSON, each with a line in the log. Below a table's header, a row that starts with # or // is a task, with a warning.
// So is a last row such as Total,42, whose answer is the sum of those above it and whose prompt has no digit.
//
// # Folders
//
// Files that end in .parquet, .jsonl, .ndjson, .json, .csv or .tsv, with or without .gz, are read in the order of their
// names, in subfolders too. Names that start with . or _ are left out. The words that give a split are train, test,
// eval (which is test), validation, valid, val and dev. If no file has one, all go to train. If only some do, a shard such as
// extra-00000-of-00001 makes the split extra, and any other file stops the start. The log warns of missing shards, and of
// files of one name, as when a snapshot has several subsets. Write ./a=b.csv for a name with =.
//
// # Prompts and choices
//
// A chat wins over a column of text that it contains. Its text parts are joined with line breaks. Its plain prompt is its
// contents with blank lines between, and with their roles if the assistant or a tool has a turn. One that ends with
// the assistant's turn gets a warning, since it may hold the answer. A prompt or a template may not name the answer's column, or one that holds it.
//
// Choices are a list, ARC's {text, label}, or an object from letters to texts. Labels such as AQuA's "A)" are removed. Their answer
// may also be in answerKey, answer_index, answer_idx, correct or label. One 0 shows that a file's indexes count from 0, and a 4
// among four choices that they count from 1. For an inline task, the reset's ignored_columns lists the words and choices that nothing read.
//
// # Bad rows
//
// These can be skipped: a field that is missing, empty or null; a task that the environment can't grade; two columns of
// equal standing that differ; more cells than the header; broken JSON on a line of JSONL; and an answer such as 1,500 or 1.500
// in a file with semicolons.
//
// These can't: a broken quote, or other broken JSON; a line above the header that has a task's shape; and an unquoted answer
// that may be cut at a thousands comma, as in 1000+800?,1,800 under question,answer,notes. That passes if another row
// shows that the next column holds three-digit numbers, by having one after an answer that can't be cut.
package taskfile
