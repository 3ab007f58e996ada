import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * The benchmark jobs for Hadoop: Jobs [-D key=value...] JOB INPUT OUTPUT. Mappers work on the bytes
 * of a line and reuse their Writables, as a tuned job does.
 */
public final class Jobs extends Configured implements Tool {
  private static final LongWritable ONE = new LongWritable(1);

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Jobs(), args));
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), args[0]);
    job.setJarByClass(Jobs.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(LongWritable.class);
    switch (args[0]) {
      case "wordcount" -> {
        job.setMapperClass(Words.class);
        job.setCombinerClass(LongSumReducer.class);
        job.setReducerClass(LongSumReducer.class);
      }
      case "clickstream" -> {
        job.setMapperClass(Clicks.class);
        job.setOutputValueClass(Text.class);
        job.setPartitionerClass(ByCountry.class);
        job.setNumReduceTasks(3);
      }
      case "decades" -> {
        job.setMapperClass(Years.class);
        job.setMapOutputKeyClass(IntWritable.class);
        job.setMapOutputValueClass(Text.class);
        job.setReducerClass(Values.class);
        job.setPartitionerClass(ByDecade.class);
        job.setNumReduceTasks(5);
      }
      case "weblog" -> {
        // No combiner: nearly every key of a split is distinct.
        job.setMapperClass(Visits.class);
        job.setReducerClass(VisitTotals.class);
        job.setPartitionerClass(ByYear.class);
        job.setNumReduceTasks(3);
      }
      case "sort" -> {
        job.setMapperClass(Lines.class);
        job.setOutputValueClass(NullWritable.class);
        job.setPartitionerClass(ByFirstByte.class);
        job.setNumReduceTasks(Runtime.getRuntime().availableProcessors());
      }
      default -> throw new IllegalArgumentException("no job is named " + args[0]);
    }
    FileInputFormat.addInputPath(job, new Path(args[1]));
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    return job.waitForCompletion(false) ? 0 : 1;
  }

  /** Returns the offset of the next separator, or the line's length. */
  private static int find(Text line, char separator, int from) {
    byte[] bytes = line.getBytes();
    while (from < line.getLength() && bytes[from] != separator) {
      from++;
    }
    return from;
  }

  /** Returns the offset at which a tab-separated field starts. */
  private static int field(Text line, int index) {
    int start = 0;
    for (int i = 0; i < index; i++) {
      start = find(line, '\t', start) + 1;
    }
    return start;
  }

  private static int number(Text line, int from, int to) {
    int n = 0;
    for (int i = from; i < to; i++) {
      n = n * 10 + line.getBytes()[i] - '0';
    }
    return n;
  }

  static final class Words extends Mapper<Object, Text, Text, LongWritable> {
    private final Text word = new Text();

    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      for (int start = 0; start < line.getLength(); start += word.getLength() + 1) {
        word.set(line.getBytes(), start, find(line, ' ', start) - start);
        out.write(word, ONE);
      }
    }
  }

  static final class Clicks extends Mapper<Object, Text, Text, Text> {
    private final Text country = new Text();
    private final Text click = new Text();

    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      int referrer = field(line, 1);
      int last = field(line, 4);
      country.set(line.getBytes(), last, line.getLength() - last);
      click.set(line.getBytes(), referrer, last - 1 - referrer);
      out.write(country, click);
    }
  }

  static final class ByCountry extends Partitioner<Text, Text> {
    @Override
    public int getPartition(Text key, Text value, int partitions) {
      String country = key.toString();
      return country.equalsIgnoreCase("India") ? 0 : country.equalsIgnoreCase("USA") ? 1 : 2;
    }
  }

  static final class Years extends Mapper<Object, Text, IntWritable, Text> {
    private final IntWritable year = new IntWritable();

    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      year.set(number(line, 0, find(line, ',', 0)));
      out.write(year, line);
    }
  }

  static final class ByDecade extends Partitioner<IntWritable, Text> {
    @Override
    public int getPartition(IntWritable year, Text line, int partitions) {
      return Math.max(0, Math.min(partitions - 1, year.get() / 10 - 195));
    }
  }

  static final class Values extends Reducer<IntWritable, Text, Text, NullWritable> {
    @Override
    protected void reduce(IntWritable year, Iterable<Text> lines, Context out)
        throws IOException, InterruptedException {
      for (Text line : lines) {
        out.write(line, NullWritable.get());
      }
    }
  }

  /** The key is "address TAB yyyy TAB mm", which Text's raw comparator sorts rightly. */
  static final class Visits extends Mapper<Object, Text, Text, LongWritable> {
    private final Text visit = new Text();

    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      int month = field(line, 4);
      visit.set(line.getBytes(), 0, field(line, 1));
      visit.append(line.getBytes(), month + 3, 5);
      visit.append(line.getBytes(), month, 2);
      out.write(visit, ONE);
    }
  }

  static final class ByYear extends Partitioner<Text, LongWritable> {
    @Override
    public int getPartition(Text visit, LongWritable count, int partitions) {
      return number(visit, visit.getLength() - 7, visit.getLength() - 3) % partitions;
    }
  }

  static final class VisitTotals extends LongSumReducer<Text> {
    private final Text unpadded = new Text();

    @Override
    public void reduce(Text visit, Iterable<LongWritable> counts, Context out)
        throws IOException, InterruptedException {
      int month = visit.getLength() - 2;
      int padding = visit.getBytes()[month] == '0' ? 1 : 0;
      unpadded.set(visit.getBytes(), 0, month);
      unpadded.append(visit.getBytes(), month + padding, 2 - padding);
      super.reduce(unpadded, counts, out);
    }
  }

  static final class Lines extends Mapper<Object, Text, Text, NullWritable> {
    @Override
    protected void map(Object offset, Text line, Context out)
        throws IOException, InterruptedException {
      out.write(line, NullWritable.get());
    }
  }

  /** Even ranges of printable characters, which spares Hadoop a sampling pass. */
  static final class ByFirstByte extends Partitioner<Text, NullWritable> {
    @Override
    public int getPartition(Text line, NullWritable none, int partitions) {
      return (line.getBytes()[0] - '!') * partitions / ('~' - '!' + 1);
    }
  }
}
