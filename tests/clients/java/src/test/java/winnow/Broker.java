package winnow;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One broker, run from the program that the variable WINNOW names. */
final class Broker {
    /** Bounds every wait, in seconds. Only a failing test waits this long. */
    static final int PATIENCE = 30;

    private static final Pattern READY = Pattern.compile("^winnow ready .*http://(\\S+)");
    private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private final Path folder;
    /** Bound but never listening, it keeps strangers off the port during a restart. */
    private final Socket portHolder = new Socket();
    private final String pulsarAddress;
    private List<String> settings = List.of();
    private String httpAddress;
    private Process process;

    Broker(Path folder) throws IOException {
        this.folder = folder;
        portHolder.setReuseAddress(true);
        portHolder.bind(new InetSocketAddress("127.0.0.1", 0));
        pulsarAddress = "127.0.0.1:" + portHolder.getLocalPort();
    }

    void start() throws IOException {
        String program = System.getenv("WINNOW");
        assertNotNull(program, "set WINNOW to the path of the winnow program");
        var command = new ArrayList<>(List.of(program, "serve", "--data-dir", folder.resolve("data").toString(),
                "--set", "listen.pulsar=" + pulsarAddress, "--set", "listen.amqp=127.0.0.1:0",
                "--set", "listen.http=127.0.0.1:0"));
        settings.forEach(setting -> command.addAll(List.of("--set", setting)));
        process = new ProcessBuilder(command).redirectError(Redirect.appendTo(folder.resolve("log").toFile())).start();

        var watchdog = new CompletableFuture<Void>().completeOnTimeout(null, PATIENCE, SECONDS);
        watchdog.thenRun(process::destroyForcibly);
        String line = String.valueOf(process.inputReader().readLine());
        watchdog.cancel(false);
        Matcher ready = READY.matcher(line);
        assertTrue(ready.find(), "expected the ready line, got " + line + "\n" + log());
        httpAddress = ready.group(1);
    }

    void restartWith(String... newSettings) throws Exception {
        stop();
        settings = List.of(newSettings);
        start();
    }

    void close() throws Exception {
        try (portHolder) {
            if (process != null) {
                stop();
            }
        }
    }

    void stop() throws Exception {
        process.toHandle().destroy();
        process.waitFor(PATIENCE, SECONDS);
        assertEquals(0, kill(), "the broker must stop cleanly\n" + log());
    }

    /** Returns the exit status. */
    int kill() throws InterruptedException {
        int status = process.destroyForcibly().waitFor();
        process = null;
        return status;
    }

    String url() {
        return "pulsar://" + pulsarAddress;
    }

    String httpUrl() {
        return "http://" + httpAddress;
    }

    String log() throws IOException {
        return Files.readString(folder.resolve("log"));
    }

    /** Calls the admin API, which must succeed. */
    String admin(String method, String topic, String path, String body) throws Exception {
        var uri = URI.create("http://" + httpAddress + "/admin/v2/" + topic.replace("://", "/") + path);
        var request = HttpRequest.newBuilder(uri)
                .method(method, HttpRequest.BodyPublishers.ofString(body))
                .header("Content-Type", "application/json")
                .timeout(Duration.ofSeconds(PATIENCE));
        var response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
        assertTrue(response.statusCode() < 300, method + " " + uri + ": " + response.body());
        return response.body();
    }

    /** The stats of each subscription of a topic, by name. */
    JsonObject subscriptions(String topic) throws Exception {
        JsonObject stats = JsonParser.parseString(admin("GET", topic, "/stats", "")).getAsJsonObject();
        return stats.getAsJsonObject("subscriptions");
    }
}
