import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.StringTokenizer;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer;

/** The five core works as ordinary Hadoop jobs. Arguments: JOB INPUT OUTPUT TEMP_DIR CORES. */
public final class Works {
  /** Sums within the task, as a job that cares for speed does. */
  public static class SumMapper extends Mapper<LongWritable, Text, NullWritable, LongWritable> {
    private long sum;

    @Override
    protected void map(LongWritable offset, Text line, Context context) {
      sum += Long.parseLong(line.toString());
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      context.write(NullWritable.get(), new LongWritable(sum));
    }
  }

  public static class WordMapper extends Mapper<LongWritable, Text, Text, LongWritable> {
    private final Text word = new Text();
    private final LongWritable one = new LongWritable(1);

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      for (StringTokenizer words = new StringTokenizer(line.toString()); words.hasMoreTokens(); ) {
        word.set(words.nextToken());
        context.write(word, one);
      }
    }
  }

  public static class LineMapper extends Mapper<LongWritable, Text, Text, NullWritable> {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      context.write(line, NullWritable.get());
    }
  }

  /** The state of a mean. */
  public static class Mean implements Writable {
    double sum;
    long count;

    static Mean of(Iterable<Mean> parts) {
      Mean total = new Mean();
      for (Mean part : parts) {
        total.sum += part.sum;
        total.count += part.count;
      }
      return total;
    }

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeDouble(sum);
      out.writeLong(count);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      sum = in.readDouble();
      count = in.readLong();
    }
  }

  public abstract static class MeanMapper extends Mapper<LongWritable, Text, Text, Mean> {
    private final Text key = new Text();
    private final Mean mean = new Mean();

    void emit(String name, double value, Context context) throws IOException, InterruptedException {
      key.set(name);
      mean.sum = value;
      mean.count = 1;
      context.write(key, mean);
    }
  }

  public static class WeatherMapper extends MeanMapper {
    private static final int DATE = 1;
    private static final int TMP = 4;

    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      String[] fields = line.toString().split(",", TMP + 2);
      if (offset.get() > 0 && !fields[TMP].equals("N/A")) {
        emit(fields[DATE], Double.parseDouble(fields[TMP]), context);
      }
    }
  }

  public static class ScoreMapper extends MeanMapper {
    @Override
    protected void map(LongWritable offset, Text line, Context context)
        throws IOException, InterruptedException {
      String[] fields = line.toString().split("\t", 2);
      emit(fields[0], Long.parseLong(fields[1]), context);
    }
  }

  public static class MeanCombiner extends Reducer<Text, Mean, Text, Mean> {
    @Override
    protected void reduce(Text key, Iterable<Mean> parts, Context context)
        throws IOException, InterruptedException {
      context.write(key, Mean.of(parts));
    }
  }

  public static class MeanReducer extends Reducer<Text, Mean, Text, DoubleWritable> {
    @Override
    protected void reduce(Text key, Iterable<Mean> parts, Context context)
        throws IOException, InterruptedException {
      Mean mean = Mean.of(parts);
      context.write(key, new DoubleWritable(mean.sum / mean.count));
    }
  }

  private static void configure(Job job, String name) {
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(LongWritable.class);
    switch (name) {
      case "sum" -> {
        job.setMapperClass(SumMapper.class);
        job.setReducerClass(LongSumReducer.class);
        job.setOutputKeyClass(NullWritable.class);
      }
      case "wordcount" -> {
        job.setMapperClass(WordMapper.class);
        job.setCombinerClass(LongSumReducer.class);
        job.setReducerClass(LongSumReducer.class);
      }
      case "weather", "avg-by-key" -> {
        job.setMapperClass(name.equals("weather") ? WeatherMapper.class : ScoreMapper.class);
        job.setCombinerClass(MeanCombiner.class);
        job.setReducerClass(MeanReducer.class);
        job.setMapOutputValueClass(Mean.class);
        job.setOutputValueClass(DoubleWritable.class);
      }
      case "sort" -> {
        job.setMapperClass(LineMapper.class);
        job.setOutputValueClass(NullWritable.class);
      }
      default -> throw new IllegalArgumentException("no such job: " + name);
    }
  }

  public static void main(String[] args) throws Exception {
    Configuration settings = new Configuration();
    settings.set("hadoop.tmp.dir", args[3]);
    settings.set("mapreduce.jobtracker.staging.root.dir", args[3] + "/staging");
    settings.set("mapreduce.local.map.tasks.maximum", args[4]);
    // The default intervals would add seconds of idle waiting.
    settings.setInt("mapreduce.client.completion.pollinterval", 20);
    settings.setInt("mapreduce.client.progressmonitor.pollinterval", 20);

    Job job = Job.getInstance(settings, args[0]);
    configure(job, args[0]);
    FileInputFormat.addInputPath(job, new Path(args[1]));
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }
}
