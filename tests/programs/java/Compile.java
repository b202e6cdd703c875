import java.util.Arrays;
import javax.tools.ToolProvider;

/** Runs javac with the given arguments, for ever. */
public class Compile {
    public static void main(String[] args) {
        for (int round = 0;; round++) {
            if (ToolProvider.getSystemJavaCompiler().run(null, null, null, args) != 0)
                throw new AssertionError(Arrays.toString(args));
            if (round == 2)
                System.out.println("ready");
        }
    }
}
