import java.io.DataInput;
import java.io.DataOutput;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.SequenceFileRecordReader;

/**
 * Hadoop's side of hadoop_test.go: {@code Exchange FOLDER...}. Hadoop reads each FOLDER/part-r-00000.
 *
 * <p>A folder named TYPE-CODEC holds Visitors and Visits. They are read in splits, printed to
 * FOLDER.txt, and written again, with that compression, to FOLDER.seq. Any other folder's file is
 * printed to FOLDER.txt by {@code hadoop fs -text}.
 */
public final class Exchange {
  private Exchange() {}

  /** The custom key. */
  public static final class Visitor implements Writable {
    String name;
    int year;

    /** For Hadoop to fill. */
    public Visitor() {}

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeUTF(name);
      out.writeInt(year);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      name = in.readUTF();
      year = in.readInt();
    }
  }

  /** The custom value. */
  public static final class Visit implements Writable {
    String url;
    long time;
    final List<String> tags = new ArrayList<>();

    /** For Hadoop to fill. */
    public Visit() {}

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeUTF(url);
      out.writeLong(time);
      WritableUtils.writeVInt(out, tags.size());
      for (String tag : tags) {
        Text.writeString(out, tag);
      }
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      url = in.readUTF();
      time = in.readLong();
      tags.clear();
      for (int n = WritableUtils.readVInt(in); n > 0; n--) {
        tags.add(Text.readString(in));
      }
    }
  }

  /** Handles each folder. */
  public static void main(String[] folders) throws Exception {
    Configuration conf = new Configuration();
    conf.set("fs.defaultFS", "file:///");
    conf.setInt("io.seqfile.compress.blocksize", 100_000);
    for (String folder : folders) {
      File part = new File(folder, "part-r-00000");
      String[] compression = new File(folder).getName().split("-");
      try (PrintStream text = new PrintStream(folder + ".txt", StandardCharsets.UTF_8)) {
        if (compression.length == 2) {
          copy(conf, part, text, new Path(folder + ".seq"), compression);
          continue;
        }
        System.setOut(text);
        if (new FsShell(conf).run(new String[] {"-text", part.getPath()}) != 0) {
          throw new IOException("cannot print " + part);
        }
      }
    }
  }

  private static void copy(Configuration conf, File part, PrintStream text, Path to, String[] compression)
      throws IOException {
    Visitor key = new Visitor();
    Visit value = new Visit();
    try (Writer out =
        SequenceFile.createWriter(
            conf,
            Writer.file(to),
            Writer.keyClass(Visitor.class),
            Writer.valueClass(Visit.class),
            Writer.compression(
                CompressionType.valueOf(compression[0]),
                new CompressionCodecFactory(conf).getCodecByName(compression[1])))) {
      long size = part.length() / 5 + 1;
      for (long start = 0; start < part.length(); start += size) {
        FileSplit split = new FileSplit(new Path(part.getPath()), start, size, new String[0]);
        try (SequenceFileRecordReader<Visitor, Visit> in = new SequenceFileRecordReader<>(conf, split)) {
          while (in.next(key, value)) {
            text.print(key.name + "|" + key.year + "|" + value.url + "|" + value.time + "|" + String.join(",", value.tags) + "\n");
            out.append(key, value);
          }
        }
      }
    }
  }
}
