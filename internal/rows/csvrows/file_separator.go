package csvrows

// GetSeparator returns the file's separator, whether it was given or detected.
func (f *File) GetSeparator() byte { return f.separator }
