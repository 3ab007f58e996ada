package pentaho

import (
	"slices"
	"strings"
)

// A remedy says what to use instead of a family of types, which spaces separate.
type remedy struct{ typeNames, text string }

var stepRemedies = []remedy{
	{"ScriptValueMod ScriptValue Script", "JavaScript is not supported; use Calculator or User Defined Java Expression, or a set step in a job file"},
	{"UserDefinedJavaClass RuleAccumulator RuleExecutor", "Java classes and rules are not supported; write the job in Go, or run the code with riffle streaming"},
	{"Formula NumberRange SetValueConstant SetValueField StringCut CheckSum", "this step is not supported; use User Defined Java Expression, or a set step in a job file"},
	{"JavaFilter SwitchCase", "this step is not supported; use Filter Rows"},
	{"Validator Abort", "validation is not supported; use Filter Rows, or a require step in a job file"},
	{"TableInput DBLookup DBJoin DBProc DynamicSQLRow DimensionLookup CombinationLookup ColumnExists TableExists MongoDbInput HBaseInput", "databases are not read; export the table to a file, and use a lookup or join step in a job file"},
	{"TableOutput InsertUpdate Update Delete ExecSQL ExecSQLRow SQLFileOutput SynchronizeAfterMerge MongoDbOutput HBaseOutput", "databases are not written; load the job's output afterwards, or use a sink in Go"},
	{"CsvInput TextFileInput FixedInput JsonInput LoadFileInput ParallelGzipCsvInput HadoopFileInputPlugin ParquetInput AvroInput AvroInputNew", "steps cannot read files; pass the file as INPUT to MapReduce Input, or to a job file with its input format"},
	{"ExcelInput XBaseInput AccessInput YamlInput PropertyInput HL7Input getXMLData XMLInputStream TypeExitEdi2XmlStep", "this format is not read; convert the data to CSV or JSON Lines, and pass it as INPUT"},
	{"TextFileOutput JsonOutput HadoopFileOutputPlugin ParquetOutput AvroOutput", "steps cannot write files; use MapReduce Output, or the output format of a job file"},
	{"ExcelOutput TypeExitExcelWriterStep XMLOutput AddXML XMLJoin PropertyOutput PentahoReportingOutput AutoDoc", "this format is not written; use MapReduce Output, or CSV or JSON Lines output in a job file"},
	{"StreamLookup MergeJoin MultiwayMergeJoin JoinRows MergeRows FuzzyMatch ClosureGenerator", "joins are not converted; use a lookup or join step in a job file"},
	{"Append SortedMerge PrioritizeStreams", "streams are not merged; pass several inputs, and use Sort Rows"},
	{"RowGenerator DataGrid RowsFromResult Injector HadoopEnterPlugin", "rows must come from the one input step; put them in a file and pass it as INPUT, or use Add Constants"},
	{"GetVariable SystemInfo RandomValue GetFileNames GetSubFolders GetRepositoryNames FileExists StepMetastructure", "the environment is not read; use Add Constants, or parameters and _file in a job file"},
	{"Sequence FieldsChangeSequence AnalyticQuery SampleRows ReservoirSampling", "row positions are not converted; use window or limit in a job file"},
	{"Denormaliser Flattener", "pivots are not converted; use pivot in a job file"},
	{"Normaliser CloneRow", "this step is not converted; use an unpivot or explode step in a job file"},
	{"UniqueRowsByHashSet", "this step is not converted; use Sort Rows and Unique Rows"},
	{"Mapping SimpleMapping MappingInput MappingOutput TransExecutor JobExecutor SingleThreader MetaInject RowsToResult", "nested transformations and jobs are not supported; copy their steps into this transformation"},
	{"HTTP HTTPPOST Rest WebServiceLookup Mail ExecProcess", "steps cannot call services or programs; write the job in Go, or use riffle streaming"},
	{"WriteToLog Delay BlockingStep BlockUntilStepsFinish", "logging and waiting are not supported; remove the step, and use --preview to see rows"},
}

var entryRemedies = []remedy{
	{"HadoopJobExecutorPlugin EMRJobExecutorPlugin SparkSubmit", "jars are not run; write the job as a job file or in Go, or use riffle streaming"},
	{"HadoopPigScriptExecutorPlugin HiveJobExecutorPlugin", "Pig and Hive scripts are not run; write the query as a job file"},
	{"SHELL EVAL", "scripts are not run; disable the hop, and run the script before or after riffle"},
	{"SQL SqoopImport SqoopExport TRUNCATE_TABLES TABLE_EXISTS", "databases are not used; disable the hop, and export or load the data before or after riffle"},
	{"TRANS", "only MapReduce transformations are run; use it in a Pentaho MapReduce entry, or pass it as --mapper"},
	{"JOB", "nested jobs are not run; pass that job's file to riffle run"},
	{"SET_VARIABLES", "variables are not set by entries; remove it, and pass them with -D"},
	{"ABORT", "the job reaches it when every entry succeeds; move it to a failure hop"},
	{"MOVE_FILES DELETE_FILE DELETE_FILES CREATE_FOLDER CREATE_FILE", "files are only copied; remove it, and use riffle fs"},
}

func findRemedy(remedies []remedy, typeName, defaultText string) string {
	for _, r := range remedies {
		if slices.Contains(strings.Fields(r.typeNames), typeName) {
			return r.text
		}
	}
	return defaultText
}

// getStepRemedy says what to use instead of an unsupported step.
func getStepRemedy(typeName string) string {
	return findRemedy(stepRemedies, typeName, "this step is not supported; use the steps of a job file, or write the job in Go")
}

// getEntryRemedy says what to use instead of an unsupported job entry.
func getEntryRemedy(typeName string) string {
	return findRemedy(entryRemedies, typeName, "this entry is not supported; remove it and do its work before or after riffle, or select a MapReduce entry with --entry")
}
