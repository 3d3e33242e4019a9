import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;

/**
 * Lets a test use one engine for many statements. Each line of standard input is a JSON request
 * that names a command, and each gets one line of standard output: {"result"} or {"error"}.
 */
final class Driver {
    interface Command {
        Object run(JsonNode request) throws Exception;
    }

    private final PrintStream replies = new PrintStream(System.out, true, UTF_8);

    /** Takes standard output for replies, so it must be made before the engine can print. */
    Driver() {
        System.setOut(System.err);
    }

    /** Ends the process when standard input ends, so no engine outlives its test. */
    void serve(Map<String, Command> commands) throws IOException {
        ObjectMapper json = new ObjectMapper();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            JsonNode request = json.readTree(line);
            Command command = commands.get(request.get("command").asText());
            replies.println(json.writeValueAsString(answer(command, request)));
        }
        System.exit(0);
    }

    /** Numbers, booleans and null keep their type in a reply; anything else becomes text. */
    static Object cell(Object value) {
        boolean plain = value == null || value instanceof Number || value instanceof Boolean;
        return plain ? value : value.toString();
    }

    private static Map<String, Object> answer(Command command, JsonNode request) {
        try {
            return Map.of("result", command.run(request));
        } catch (Exception | LinkageError failure) {
            failure.printStackTrace();
            List<String> causes = new ArrayList<>();
            for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
                causes.add(cause.toString());
            }
            return Map.of("error", String.join("\ncaused by ", causes));
        }
    }
}
