package jobfile

import (
	"github.com/riffle-mr/riffle"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/table"
)

// GetOutputFormat returns the format that a resolved job writes.
func (j *Job) GetOutputFormat(config riffle.Config) (string, error) {
	p, err := (&compiler{Job: j, config: config}).buildPlan()
	if err != nil {
		return "", err
	}
	return p.Sink.Format, nil
}

// getExtensionFormat returns the format that the output's extension selects, or "". It fails
// if that contradicts statedFormat, which may be "".
func (c *compiler) getExtensionFormat(statedFormat string) string {
	if !c.config.SingleFile {
		return ""
	}
	path := c.config.Output
	if c.preview != nil {
		path = c.preview.outputPath
	}
	fileType, err := output.ParseFileType(path)
	switch format := fileType.Format; {
	case err != nil:
		failf("%w", err)
	case statedFormat == "":
		return format
	case format != "" && format != statedFormat && (format != "text" || !table.IsDelimited(statedFormat)): // .txt is usual for any delimited text
		failf("the output %s has the extension of %s, but the format is given as %s; change one of them, or end the path with / for a directory",
			c.config.Output, format, statedFormat)
	}
	return ""
}
