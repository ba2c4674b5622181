package connect4

const (
	rows    = 6
	columns = 7
)

// A board holds 1 and -1 for the players' discs and 0 for a gap. Row 0 is the top.
type board [rows][columns]int

// legal returns the columns that have room.
func (b *board) legal() []int {
	open := make([]int, 0, columns)
	for column := range columns {
		if b.hasRoom(column) {
			open = append(open, column)
		}
	}
	return open
}

func (b *board) hasRoom(column int) bool { return 0 <= column && column < columns && b[0][column] == 0 }

// drop puts a disc in a column that has room, and reports its row and whether it wins.
func (b *board) drop(column, player int) (row int, wins bool) {
	row = rows - 1
	for b[row][column] != 0 {
		row--
	}
	b[row][column] = player
	for _, d := range [...][2]int{{0, 1}, {1, 0}, {1, 1}, {1, -1}} {
		if 1+b.run(row, column, d[0], d[1])+b.run(row, column, -d[0], -d[1]) >= 4 {
			return row, true
		}
	}
	return row, false
}

// run counts the discs of the same colour that follow a cell in one direction.
func (b *board) run(row, column, down, right int) int {
	n := 0
	for r, c := row+down, column+right; 0 <= r && r < rows && 0 <= c && c < columns && b[r][c] == b[row][column]; r, c = r+down, c+right {
		n++
	}
	return n
}
