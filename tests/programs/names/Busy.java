// Recurses for long enough to be compiled, and with an argument until it gets some input.
public class Busy {
    static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

    public static void main(String[] arguments) throws Exception {
        System.out.println(fibonacci(39) + " pid=" + ProcessHandle.current().pid());
        while (System.in.available() == 0 && arguments.length > 0)
            fibonacci(25);
    }
}
