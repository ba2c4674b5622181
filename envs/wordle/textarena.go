package wordle

import "strings"

// An Action is a move, in the form of OpenEnv's TextArena environment.
type Action struct {
	Message string `json:"message" jsonschema:"text with a five-letter word in square brackets, or the word alone"`
}

// An Observation is the game so far, in the form of OpenEnv's TextArena environment.
type Observation struct {
	Prompt          string    `json:"prompt" jsonschema:"the rules"`
	Messages        []Message `json:"messages" jsonschema:"one message: the transcript, which only grows"`
	CurrentPlayerID int       `json:"current_player_id"`
	LegalPlayers    []int     `json:"legal_players"`
	Info            Info      `json:"info"`
}

// A Message is an entry of an observation, as TextArena has it.
type Message struct {
	SenderID int    `json:"sender_id"`
	Content  string `json:"content"`
	Category string `json:"category"`
}

// Info is what an observation says beside its messages.
type Info struct {
	RewardSignals map[string]float64 `json:"reward_signals,omitempty"`
}

type state struct {
	EnvID      string   `json:"env_id"`
	NumPlayers int      `json:"num_players"`
	MaxTurns   int      `json:"max_turns"`
	Turn       int      `json:"turn"`
	LastReward float64  `json:"last_reward"`
	LastInfo   Info     `json:"last_info"`
	RawState   rawState `json:"raw_state"`
}

type rawState struct {
	Done      bool      `json:"done"`
	GameState gameState `json:"game_state"`
}

type gameState struct {
	SecretWord   string   `json:"secret_word"`
	GuessHistory [][2]any `json:"guess_history" jsonschema:"each valid guess, with the list of its marks"`
	WordLength   int      `json:"word_length"`
	NumGuesses   int      `json:"num_guesses"`
}

// gameSender is TextArena's id for the game itself.
const gameSender = -1

func (e *env) observe() Observation {
	return Observation{
		Prompt:       instructions,
		Messages:     []Message{{SenderID: gameSender, Content: e.transcript, Category: "MESSAGE"}},
		LegalPlayers: []int{0},
		Info:         Info{rewardSignals(&e.game)},
	}
}

func (e *env) State() state {
	g := &e.game
	shown := gameState{SecretWord: g.answer, WordLength: wordLength, NumGuesses: maxGuesses}
	for _, word := range g.guesses {
		marks := mark(word, g.answer)
		shown.GuessHistory = append(shown.GuessHistory, [2]any{word, strings.Split(string(marks[:]), "")})
	}
	return state{
		EnvID: "Wordle-v0", NumPlayers: 1, MaxTurns: maxGuesses, Turn: len(g.guesses),
		LastReward: g.reward(), LastInfo: Info{rewardSignals(g)},
		RawState: rawState{Done: g.ending != "", GameState: shown},
	}
}

// rewardSignals scores the last move as OpenEnv does, for trainers that shape their rewards.
func rewardSignals(g *game) map[string]float64 {
	if len(g.words) == 0 {
		return nil
	}
	last, repeats := len(g.words)-1, 0
	for _, word := range g.words[:last] {
		if word != "" && word == g.words[last] {
			repeats++
		}
	}
	return map[string]float64{
		"wordle.greens":      g.marks.count(green) / wordLength,
		"wordle.yellows":     g.marks.count(yellow) / wordLength,
		"wordle.repetitions": float64(1 - repeats),
		"wordle.correct":     g.reward(),
	}
}
