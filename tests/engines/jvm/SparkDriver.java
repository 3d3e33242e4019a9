import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;

/** A local Spark session. Its settings are the JVM's spark.* system properties. */
public final class SparkDriver {
    private final SparkSession spark = SparkSession.builder().getOrCreate();

    public static void main(String[] arguments) throws Exception {
        Driver driver = new Driver();
        SparkDriver engine = new SparkDriver();
        driver.serve(Map.of("sql", engine::sql, "append", engine::append, "stream", engine::stream));
    }

    private Object sql(JsonNode request) {
        List<Row> rows = spark.sql(request.get("text").asText()).collectAsList();
        return rows.stream().map(SparkDriver::cells).toList();
    }

    /** Appends a query's rows with one write option, through the DataFrame API. */
    private Object append(JsonNode request) throws Exception {
        spark.sql(request.get("text").asText())
            .writeTo(request.get("table").asText())
            .option(request.get("option").asText(), request.get("value").asText())
            .append();
        return true;
    }

    /** Streams a folder's unread JSON files into a table, one micro-batch for each. */
    private Object stream(JsonNode request) throws Exception {
        String table = request.get("table").asText();
        StreamingQuery query = spark.readStream()
                                   .schema(spark.table(table).schema())
                                   .option("maxFilesPerTrigger", 1)
                                   .json(request.get("folder").asText())
                                   .writeStream()
                                   .format("iceberg")
                                   .option("checkpointLocation", request.get("state").asText())
                                   .trigger(Trigger.AvailableNow())
                                   .toTable(table);
        query.awaitTermination();
        return query.id().toString();
    }

    private static List<Object> cells(Row row) {
        return IntStream.range(0, row.size()).mapToObj(i -> Driver.cell(row.get(i))).toList();
    }
}
