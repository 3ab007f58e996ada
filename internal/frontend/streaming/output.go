package streaming

import (
	"cmp"
	"strings"

	"github.com/riffle-mr/riffle/format/seqfile"
	"github.com/riffle-mr/riffle/internal/compress"
	"github.com/riffle-mr/riffle/internal/output"
	"github.com/riffle-mr/riffle/internal/task"
	"github.com/riffle-mr/riffle/internal/textconv"
	"github.com/riffle-mr/riffle/internal/view"
)

// An outputFormat is one of Hadoop's.
type outputFormat struct {
	sequence, discard bool
	separator         string
	compression       string
	compressRecords   bool
}

func readOutputFormat(p *properties, class string) (o outputFormat) {
	switch getFormatName(class, "TextOutputFormat") {
	case "TextOutputFormat":
		o.separator = p.getString(outputSeparatorKey, "\t")
	case "SequenceFileOutputFormat":
		o.sequence = true
	case "NullOutputFormat":
		o.discard = true
	default:
		p.failf("-outputformat: the Java class %s is not available; use TextOutputFormat, SequenceFileOutputFormat or NullOutputFormat, "+
			"or 'riffle split' for a directory for each key", class)
	}
	if !p.getBool(compressKey, false) {
		return o
	}
	codec, err := compress.Named(cmp.Or(p.getTrimmed(compressKey+".codec"), "DefaultCodec"))
	if err != nil {
		p.failf("%s.codec: %w", compressKey, err)
		return o
	}
	if o.compression = codec.Name; !o.sequence {
		return o
	}
	switch kind := p.getTrimmed(compressKey + ".type"); strings.ToUpper(kind) {
	case "NONE":
		o.compression = ""
	case "", "RECORD":
		o.compressRecords = true
	case "BLOCK":
	default:
		p.failf("%s.type is %q; it must be NONE, RECORD or BLOCK", compressKey, kind)
	}
	return o
}

// A recordEncoder appends the output record for the data of a pair.
type recordEncoder func(dst []byte, key, value string) ([]byte, error)

// newEncoder returns the format of the part files, and an encoder for one worker.
func (o outputFormat) newEncoder(pairClasses classes) (output.FileFormat, recordEncoder, error) {
	if o.sequence {
		return o.newSequenceEncoder(pairClasses)
	}
	isPlainText := pairClasses == textClasses && len(o.separator) == 1 && !o.discard
	return &textconv.File{}, func(dst []byte, key, value string) ([]byte, error) {
		switch {
		case isPlainText:
			return append(append(append(append(dst, key...), o.separator[0]), value...), '\n'), nil
		case o.discard:
			return dst, nil
		}
		line, ok := appendLine(dst, datum{pairClasses.key, key}, datum{pairClasses.value, value}, o.separator)
		if ok {
			line = append(line, '\n')
		}
		return line, nil
	}, nil
}

func (o outputFormat) newSequenceEncoder(pairClasses classes) (output.FileFormat, recordEncoder, error) {
	rawKey, rawValue := seqfile.Raw{Class: pairClasses.key}, seqfile.Raw{Class: pairClasses.value}
	file := seqfile.Output{KeyClass: pairClasses.key, ValueClass: pairClasses.value, CompressRecords: o.compressRecords}
	encoder, err := file.NewEncoder(&rawKey, &rawValue)
	var buffer []byte
	return encoder, func(dst []byte, key, value string) ([]byte, error) {
		buffer = datum{pairClasses.key, key}.appendWritable(buffer[:0])
		keyLength := len(buffer)
		buffer = datum{pairClasses.value, value}.appendWritable(buffer)
		rawKey.Data, rawValue.Data = view.String(buffer[:keyLength]), view.String(buffer[keyLength:])
		return encoder.Append(dst, false)
	}, err
}

// getOutputClasses returns the classes of the pairs that the job writes. The default
// is for the lines that mapIdentity emits.
func (p *plan) getOutputClasses() classes {
	return cmp.Or(p.written, classes{seqfile.Text, seqfile.NullWritable})
}

// newOutputWriter returns a function that writes pairs to the task's part file.
func (p *plan) newOutputWriter(t *task.Task) emitFunc {
	_, encode, err := p.output.newEncoder(p.getOutputClasses())
	if err != nil {
		t.FailWithoutRecord(err)
	}
	out := t.GetOutput(t.Stage.Output)
	return func(key, value string) {
		data, err := encode(out.Data, key, value)
		if err != nil {
			t.Fail(err)
		}
		out.Commit(data, 1)
	}
}

// appendLine adds a pair as TextOutputFormat does, unless both sides are null.
func appendLine(dst []byte, key, value datum, separator string) (_ []byte, ok bool) {
	hasKey, hasValue := key.class != seqfile.NullWritable, value.class != seqfile.NullWritable
	if hasKey {
		dst = key.appendText(dst)
	}
	if hasKey && hasValue {
		dst = append(dst, separator...)
	}
	if hasValue {
		dst = value.appendText(dst)
	}
	return dst, hasKey || hasValue
}
