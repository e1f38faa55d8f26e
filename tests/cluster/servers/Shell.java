import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.protocol.ErasureCodingPolicy;
import org.apache.hadoop.hdfs.tools.DFSAdmin;
import org.apache.hadoop.hdfs.tools.DFSck;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.erasurecode.ECSchema;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.ToolRunner;

/**
 * Hadoop's own tools in one JVM, since starting one for each command would take most of the tests' time.
 * A request is a line of tab-separated words. Its answer is a line with a status and the output in hex.
 */
public class Shell {
    static final Map<String, FSDataOutputStream> OPEN = new HashMap<>();

    static int wordCount(Configuration conf, String[] words) throws Exception {
        Job job = Job.getInstance(conf);
        job.setMapperClass(TokenCounterMapper.class);
        job.setReducerClass(IntSumReducer.class);
        job.setOutputKeyClass(Text.class);
        job.setOutputValueClass(IntWritable.class);
        job.setNumReduceTasks(2);
        if (words[2].equals("sequence")) {
            job.setOutputFormatClass(SequenceFileOutputFormat.class);
        }
        FileInputFormat.addInputPath(job, new Path(words[0]));
        FileOutputFormat.setOutputPath(job, new Path(words[1]));
        return job.waitForCompletion(false) ? 0 : 1;
    }

    static int run(String tool, String[] words) throws Exception {
        Configuration conf = new HdfsConfiguration();
        FileSystem files = FileSystem.get(conf);
        switch (tool) {
            case "fs": return ToolRunner.run(conf, new FsShell(), words);
            case "admin": return ToolRunner.run(conf, new DFSAdmin(), words);
            case "fsck": return ToolRunner.run(new DFSck(conf, System.out), words);
            case "wordcount": return wordCount(conf, words);
            case "put":
                files.copyFromLocalFile(new Path(words[0]), new Path(words[1]));
                break;
            case "code":
                // Hadoop's own policies need at least three DataNodes.
                var cluster = (DistributedFileSystem) files;
                var policy = new ErasureCodingPolicy(new ECSchema("rs", 1, 1), 1 << 20);
                cluster.addErasureCodingPolicies(new ErasureCodingPolicy[] {policy});
                cluster.enableErasureCodingPolicy(policy.getName());
                cluster.setErasureCodingPolicy(new Path(words[0]), policy.getName());
                break;
            case "names":
                for (FileStatus status : files.listStatus(new Path(words[0]))) {
                    System.out.println(status.getPath().getName());
                }
                break;
            case "create":
                OPEN.put(words[0], files.create(new Path(words[0])));
                break;
            case "append":
                OPEN.put(words[0], files.append(new Path(words[0])));
                break;
            case "write":
                OPEN.get(words[0]).write((words[1] + "\n").repeat(Integer.parseInt(words[2])).getBytes());
                OPEN.get(words[0]).hflush();
                break;
            case "close":
                OPEN.remove(words[0]).close();
                break;
            default: throw new IllegalArgumentException(tool);
        }
        return 0;
    }

    public static void main(String[] unused) throws Exception {
        PrintStream answers = System.out;
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] words = line.split("\t");
            var output = new ByteArrayOutputStream();
            System.setOut(new PrintStream(output, true, StandardCharsets.UTF_8));
            System.setErr(System.out);
            int status = 1;
            try {
                status = run(words[0], Arrays.copyOfRange(words, 1, words.length));
            } catch (Exception error) {
                error.printStackTrace();
            }
            answers.println(status + " " + HexFormat.of().formatHex(output.toByteArray()));
            answers.flush();
        }
        System.exit(0);
    }
}
