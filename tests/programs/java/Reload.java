import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Runs a class and unloads it, for ever, each time under a new name and in a thread of that name.
 * The copies are alike, so each is likely to get the addresses of one before it.
 */
public class Reload extends ClassLoader {
    Class<?> define(String template, String name) {
        byte[] code = template.replace("Plugin00000", name).getBytes(StandardCharsets.ISO_8859_1);
        return defineClass(name, code, 0, code.length);
    }

    static void runOnce(String template, String name) throws Exception {
        Runnable plugin = (Runnable) new Reload().define(template, name).getField("IT").get(null);
        Thread thread = new Thread(plugin, name);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        String template =
            new String(Files.readAllBytes(Paths.get(args[0])), StandardCharsets.ISO_8859_1);
        System.out.println("ready");
        for (int count = 1;; count++) {
            runOnce(template, String.format("Plugin%05d", count));
            System.gc();
        }
    }
}
