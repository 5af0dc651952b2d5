package matrix

// Problems says all that could keep a cell from passing. It holds recorded text.
func (c *Cell) Problems() []string {
	return nonEmpty(c.change(), c.openness(), c.doubtText(), c.findings())
}
