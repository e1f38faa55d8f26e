<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>mrhost</groupId>
  <artifactId>hadoop-for-tests</artifactId>
  <version>0</version>
  <properties>
    <hadoop>3.5.0</hadoop>
  </properties>
  <dependencies>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-common</artifactId><version>${hadoop}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-hdfs</artifactId><version>${hadoop}</version></dependency>
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-hdfs-client</artifactId><version>${hadoop}</version></dependency>
    <!-- To run one of Hadoop's own jobs. -->
    <dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-mapreduce-client-common</artifactId><version>${hadoop}</version></dependency>
  </dependencies>
</project>
