package pentaho

// A stepTranslator adds one step to the job, or calls refusef.
type stepTranslator func(b *builder, options *element)

// stepTranslators has an entry for each supported step, by its type in XML.
var stepTranslators = map[string]stepTranslator{
	"Dummy":             func(*builder, *element) {},
	"FilterRows":        func(*builder, *element) {}, // see routeRows
	"HadoopExitPlugin":  (*builder).addMapReduceOutput,
	"FieldSplitter":     (*builder).addSplitFields,
	"SplitFieldToRows3": (*builder).addSplitToRows,
	"RegexEval":         (*builder).addRegexEvaluation,
	"ReplaceString":     (*builder).addReplaceInString,
	"Constant":          (*builder).addConstants,
	"SelectValues":      (*builder).addSelectValues,
	"IfNull":            (*builder).addIfNull,
	"NullIf":            (*builder).addNullIf,
	"ValueMapper":       (*builder).addValueMapper,
	"ConcatFields":      (*builder).addConcatFields,
	"StringOperations":  (*builder).addStringOperations,
	"Calculator":        (*builder).addCalculator,
	"Janino":            (*builder).addJavaExpressions,
	"GroupBy":           (*builder).addGroupBy,
	"MemoryGroupBy":     (*builder).addMemoryGroupBy,
	"SortRows":          (*builder).addSortRows,
	"Unique":            (*builder).addUniqueRows,
}

func getStepTranslator(s *step) stepTranslator {
	translate := stepTranslators[s.typeName]
	if translate == nil {
		refusef("%s", getStepRemedy(s.typeName))
	}
	return translate
}

func (b *builder) addMapReduceOutput(options *element) {
	key, value := b.getField(options.getText("outkeyfieldname")), b.getField(options.getText("outvaluefieldname"))
	key.name, value.name = "outKey", "outValue"
	b.fields = []field{key, value}
}
