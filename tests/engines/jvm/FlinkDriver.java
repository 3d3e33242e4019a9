import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;

/** Flink SQL on a local cluster, one streaming job at a time. Arguments are KEY=VALUE settings. */
public final class FlinkDriver {
    private final TableEnvironment flink;
    private JobClient job;

    private FlinkDriver(String[] settings) {
        Configuration configuration = new Configuration();
        for (String setting : settings) {
            String[] parts = setting.split("=", 2);
            configuration.setString(parts[0], parts[1]);
        }
        flink = TableEnvironment.create(configuration);
    }

    public static void main(String[] arguments) throws Exception {
        Driver driver = new Driver();
        FlinkDriver engine = new FlinkDriver(arguments);
        driver.serve(Map.of("sql", engine::sql, "batch", engine::batch, "start", engine::start,
                            "check", engine::check, "cancel", engine::cancel));
    }

    private Object sql(JsonNode request) throws Exception {
        List<List<Object>> rows = new ArrayList<>();
        String text = request.get("text").asText();
        // Not closed: that cancels the job, which fails once its local cluster has ended with it.
        flink.executeSql(text).collect().forEachRemaining(row -> rows.add(cells(row)));
        return rows;
    }

    /** Runs an INSERT as a batch job. An environment cannot change its mode, so this makes one. */
    private Object batch(JsonNode request) throws Exception {
        Configuration configuration = new Configuration(flink.getConfig().getConfiguration());
        configuration.setString("execution.runtime-mode", "BATCH");
        configuration.removeKey("execution.checkpointing.interval");
        TableEnvironment batch = TableEnvironment.create(configuration);
        String catalog = flink.getCurrentCatalog();
        batch.registerCatalog(catalog, flink.getCatalog(catalog).orElseThrow());
        batch.useCatalog(catalog);
        batch.executeSql(request.get("text").asText()).await();
        return true;
    }

    private Object start(JsonNode request) {
        job = flink.executeSql(request.get("text").asText()).getJobClient().orElseThrow();
        return job.getJobID().toString();
    }

    /** Fails with the job's own error if it has died. */
    private Object check(JsonNode request) throws Exception {
        if (job.getJobExecutionResult().isDone()) {
            job.getJobExecutionResult().get();
            throw new IllegalStateException("the streaming job has ended");
        }
        return true;
    }

    private Object cancel(JsonNode request) throws Exception {
        if (!job.getJobExecutionResult().isDone()) {
            job.cancel().get();
        }
        return job.getJobExecutionResult().handle((result, cancellation) -> true).get();
    }

    private static List<Object> cells(Row row) {
        return IntStream.range(0, row.getArity())
            .mapToObj(i -> Driver.cell(row.getField(i)))
            .toList();
    }
}
